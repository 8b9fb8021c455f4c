"""What an operator has typed survives a link, Back, an expired login and a deletion."""

from urllib.parse import urljoin

import pytest
from django.conf import settings
from django.contrib.sessions.models import Session
from django.test import Client
from playwright.sync_api import expect

from mcp_resources.actions.entries import drafts, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.handlers.definition import stored_json
from mcp_resources.models import Entry
from tests.support import catalogue
from tests.support.admin_forms import ROOT, press, url

TEXT = "#id_config-text-text"
NOTE = "#mcp-unsaved-note"


def type_into(page, selector, text):
    page.locator(selector).click()  # Browsers warn only those who have touched the page.
    page.locator(selector).fill(text)


def answer_warnings(page, *, leave):
    """Returns the list that the warnings are added to."""
    seen = []

    def answer(dialog):
        seen.append(dialog.type)
        dialog.accept() if leave else dialog.dismiss()

    page.on("dialog", answer)
    return seen


def switch_user(page, user):
    client, name = Client(), settings.SESSION_COOKIE_NAME
    client.force_login(user)
    cookie = {"name": name, "value": client.cookies[name].value, "url": urljoin(page.url, "/")}
    page.context.add_cookies([cookie])


def storage(page):
    """What the browser stores, apart from the settings of Django's own scripts."""
    items = page.evaluate("({...localStorage, ...sessionStorage})")
    return [value for name, value in items.items() if not name.startswith(("django.", "theme"))]


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("resource/add/", TEXT),
        ("resource/upload/", "#id_tags"),
        ("collection/add/", "#id_instructions"),
        ("connection/add/", "#id_host"),
        ("datasource/add/", "#id_description"),
        ("token/add/", "#id_name"),
    ],
)
def test_every_form_warns_before_it_is_left_and_has_the_text_after_back(page, path, field):
    warnings = answer_warnings(page, leave=True)
    page.goto(ROOT + path)
    type_into(page, field, "typed")
    press(page, "Home", "link")
    assert warnings == ["beforeunload"]
    page.go_back()
    expect(page.locator(field)).to_have_value("typed")

    press(page, "Discard them")
    expect(page.locator(field)).to_have_value("")
    press(page, "Home", "link")
    assert (warnings, storage(page)) == (["beforeunload"], [])


def test_a_saved_form_gives_no_warning_and_leaves_nothing_behind(page):
    warnings = answer_warnings(page, leave=False)
    page.goto(url(catalogue.draft("docs://guide")))
    type_into(page, TEXT, "typed")
    press(page, "Save")
    assert (warnings, storage(page)) == ([], [])
    assert Entry.objects.get().config["text"] == "typed"


def test_back_brings_the_same_rows_and_the_fields_of_the_chosen_type(page):
    entry = catalogue.draft("docs://guide", _meta={"a": "1", "b": "two\nlines", "c": 3})
    page.goto(url(entry))
    page.locator("summary", has_text="Metadata").click()
    page.locator("#id_meta").get_by_role("button", name="Remove").first.click()
    page.locator("#id_type").select_option("upload")
    press(page, "Preview", "link")
    page.go_back()
    expect(page.locator("#id_config-upload-blob")).to_be_visible()
    expect(page.locator(TEXT)).to_be_hidden()
    page.locator("#id_type").select_option("text")
    press(page, "Save")
    assert Entry.objects.get().meta == {"b": "two\nlines", "c": 3}


def test_changes_that_come_back_undo_no_restriction_made_since(page):
    entry = catalogue.draft("docs://guide")
    page.goto(url(entry))
    type_into(page, TEXT, "typed")
    press(page, "Preview", "link")
    tags_and_access.restrict([entry], catalogue.only(), user=SYSTEM)
    page.go_back()
    expect(page.locator(TEXT)).to_have_value("typed")
    press(page, "Save")
    if page.locator(".errornote").count():
        press(page, "Save")
    saved = Entry.objects.get()
    assert (saved.config["text"], saved.visibility) == ("typed", "groups")


def test_a_save_after_the_login_expired_waits_for_a_new_login(page):
    editor = catalogue.user("editor", permissions=["change_entry"], is_staff=True)
    page.goto(ROOT)
    switch_user(page, editor)
    page.goto(url(catalogue.draft("docs://guide")))
    type_into(page, TEXT, "typed")
    Session.objects.all().delete()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(NOTE)).to_contain_text("Your login has expired")

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open a new tab to log in").click()
    opened.value.get_by_label("Username").fill("editor")
    opened.value.get_by_label("Password").fill("editor")
    press(opened.value, "Log in")
    press(page, "Save")
    assert Entry.objects.get().config["text"] == "typed"


def test_a_save_of_a_deleted_entry_says_so_and_keeps_the_text(page):
    entry = catalogue.draft("docs://guide")
    page.goto(url(entry))
    type_into(page, TEXT, "typed")
    drafts.delete([entry], user=SYSTEM)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(NOTE)).to_contain_text("Someone has deleted this")
    expect(page.locator(TEXT)).to_have_value("typed")


def test_back_from_a_save_that_a_proxy_refused_has_the_text(page):
    def refuse(route):
        posted = route.request.method == "POST"
        route.fulfill(status=502, body="Bad gateway") if posted else route.fallback()

    page.goto(url(catalogue.draft("docs://guide")))
    page.route("**/change/", refuse)
    type_into(page, TEXT, "typed")
    press(page, "Save")
    page.go_back()
    expect(page.locator(TEXT)).to_have_value("typed")


def test_the_next_user_of_the_browser_can_read_nothing(page, admin_user):
    page.goto(ROOT + "connection/add/")
    type_into(page, "#id_host", "internal.example")
    page.locator("#id_scheme").select_option("sftp")
    for auth, field in (("password", "#id_secret"), ("key", "#id_private_key")):
        page.locator("#id_auth").select_option(auth)
        type_into(page, field, "hunter2")
    press(page, "Home", "link")
    [kept] = storage(page)
    assert "internal.example" not in kept

    switch_user(page, catalogue.user("next", is_staff=True, is_superuser=True))
    page.go_back()
    expect(page.locator("#id_host")).to_have_value("")

    switch_user(page, admin_user)
    page.reload()
    expect(page.locator("#id_host")).to_have_value("internal.example")
    expect(page.locator(NOTE)).to_contain_text("Type any secret")
    for field in ("#id_secret", "#id_private_key"):
        expect(page.locator(field)).to_have_value("")


def overtake(page, entry):
    """Type into an entry's text, let someone else save that line, and save."""
    page.goto(url(entry))
    type_into(page, TEXT, "mine")
    drafts.save(stored_json(entry) | {"config": {"text": "theirs"}}, entry, user=SYSTEM)
    press(page, "Save and continue editing")
    expect(page.locator(".mcp-conflict")).to_contain_text("theirs")


def test_text_typed_on_a_page_with_errors_survives_back(page):
    answer_warnings(page, leave=True)
    overtake(page, catalogue.publish("docs://a"))
    type_into(page, TEXT, "mine and theirs")
    press(page, "Preview", "link")
    page.go_back()
    expect(page.locator(TEXT)).to_have_value("mine and theirs")


def test_a_conflict_is_shown_again_after_its_page_was_left(page):
    answer_warnings(page, leave=True)
    overtake(page, catalogue.publish("docs://a"))
    press(page, "Preview", "link")
    page.go_back()
    expect(page.locator(NOTE)).to_be_visible()
    press(page, "Save and continue editing")
    expect(page.locator(".mcp-conflict")).to_contain_text("theirs")
    assert Entry.objects.get().config["text"] == "theirs"
