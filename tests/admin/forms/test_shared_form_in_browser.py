"""What only a browser does to a form: it restores old values, and it sends a form twice."""

import time

import pytest
from playwright.sync_api import expect

from mcp_resources import ResourceHandler
from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Collection, Entry
from tests.support import catalogue
from tests.support.admin_forms import ROOT, press, send, url


@pytest.mark.parametrize("scripts", [True, False])
@pytest.mark.parametrize("model", [Entry, Collection])
def test_back_undoes_nothing_that_someone_else_saved(
    browse, admin_user, admin_client, model, scripts
):
    if model is Entry:
        form, text = url(catalogue.draft("a://b", "one\ntwo")), "config-text-text"
    else:
        row = collections.save({"slug": "a", "instructions": "one\ntwo"}, user=SYSTEM)
        form, text = f"{ROOT}collection/{row.pk}/change/", "instructions"
    page = browse(admin_user, java_script_enabled=scripts)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(form)
    page.locator("[name=visibility][value=public]").check()
    page.locator("[name=visibility][value=authenticated]").check()
    page.locator(f"#id_{text}").fill("one\ntwo\nmine")
    press(page, "Preview" if model is Entry else "Home", "link")
    send(admin_client, form, {text: "theirs\ntwo"}, visibility="groups")
    page.go_back()
    if scripts:
        expect(page.locator(f"#id_{text}")).to_have_value("one\ntwo\nmine")
    page.locator("#id_title").fill("Mine")
    press(page, "Save")
    if scripts:
        press(page, "Save")

    saved = model.objects.get()
    assert (saved.title, saved.visibility) == ("Mine", "groups")
    kept = saved.config["text"] if model is Entry else saved.instructions
    assert kept == ("theirs\ntwo\nmine" if scripts else "theirs\ntwo")


def test_a_second_click_during_a_slow_publish_gives_no_conflict(page, types):
    @types("slow")
    class Slow(ResourceHandler):
        def read(self, ctx):
            time.sleep(1)
            return "ok"

    page.goto(url(catalogue.draft("a://b", type="slow", config={})))
    page.locator("#id_title").fill("New")
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    page.get_by_role("button", name="Save and publish").evaluate(
        """button => {
          const again = () => setTimeout(() => button.click(), 400);
          addEventListener("beforeunload", again, { once: true });
          button.click();
        }"""
    )
    expect(page.locator(".messagelist li")).to_have_text(["Saved a://b.", "Published 1 entry."])
    assert (methods.count("POST"), Entry.objects.get().versions.count()) == (2, 1)


def test_a_repeat_that_arrives_during_the_first_save_gets_its_answer(page):
    page.goto(ROOT + "resource/add/")
    page.get_by_label("URI:").fill("a://b")
    page.locator("#id_name").fill("b")
    ends = page.get_by_role("button", name="Save and publish").evaluate(
        """button => {
          const body = new FormData(button.form, button);
          const send = async () => (await fetch("", { method: "POST", body })).url;
          return Promise.all([send(), send(), send()]);
        }"""
    )
    entry = Entry.objects.get()
    assert [end.endswith(url(entry)) for end in ends] == [True] * 3
    assert entry.versions.count() == 1
