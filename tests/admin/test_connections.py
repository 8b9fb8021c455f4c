"""Connections in the admin: the form, the test, and the confirmation of a host key."""

import asyncssh
import pytest
from django.urls import reverse
from playwright.sync_api import expect

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Connection
from mcp_resources.types.connections import Endpoint
from tests.support import catalogue
from tests.support.file_servers import PASSWORD, USER, sftp_server
from tests.support.web import Reply, web_server

EDITOR = ("view_connection", "add_connection", "change_connection", "use_connection")
FORM = {"name": "box", "scheme": "sftp", "host": "a.test", "auth": "password", "username": "me"}


def url(page, *args):
    return reverse(f"admin:mcp_resources_connection_{page}", args=args)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def ssh(tmp_path, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/q1.md").write_text("# First quarter")
    with sftp_server(tmp_path) as running:
        yield running


def test_an_operator_adds_sftp_confirms_its_key_and_publishes_a_folder(ssh, page, dial):
    given = ssh.connection
    page.goto(url("add"))
    expect(page.get_by_label("Host key")).to_be_hidden()
    page.locator("#id_name").fill("partner")
    page.get_by_label("Scheme").select_option("sftp")
    page.get_by_label("Host:").fill(given["host"])
    page.get_by_label("Port").fill(str(given["port"]))
    page.get_by_label("Base path").fill(given["path"])
    page.get_by_label("User name:").fill(USER)
    page.get_by_label("Password or token").fill(PASSWORD)
    press(page, "Save and test")

    wanted = asyncssh.import_public_key(given["hostKey"]).get_fingerprint()
    expect(page.locator("#fingerprint")).to_have_text(wanted)
    page.reload()  # It must not send "Save and test" again.
    expect(page.get_by_role("heading", name="Change connection")).to_be_visible()
    press(page, "Save and test")
    assert ssh.sign_ins == []
    press(page, "Confirm and test")
    expect(page.locator(".messagelist .success")).to_contain_text("The test passed")
    assert PASSWORD not in page.content()

    page.goto(reverse("admin:mcp_resources_resourcetemplate_add"))
    page.get_by_label("URI template").fill("partner://{+path}")
    page.locator("#id_name").fill("reports")
    page.locator("#id_type").select_option("sftp")
    page.locator("#id_config-sftp-connection").select_option("partner")
    page.locator("#id_config-sftp-path").fill("reports")
    press(page, "Save and publish")
    assert dial().text("partner://q1.md") == "# First quarter"


def test_a_key_that_the_server_never_checked_is_not_said_to_pass(page, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with web_server({"/": Reply(b"Welcome")}) as web:
        page.goto(url("add"))
        page.locator("#id_name").fill("api")
        page.get_by_label("Scheme").select_option("http")
        page.get_by_label("Host:").fill("127.0.0.1")
        page.get_by_label("Port").fill(str(web.port))
        page.locator("#id_auth").select_option("bearer")
        page.get_by_label("Password or token").fill("a-wrong-key")
        press(page, "Save and test")
    expect(page.locator(".messagelist .warning")).to_contain_text("Reached, but not verified")


def test_a_changed_host_key_is_confirmed_only_with_the_secret(ssh, operator):
    old = asyncssh.generate_private_key("ssh-ed25519")
    data = ssh.connection | {"hostKey": old.export_public_key().decode()}
    row, client = connections.save(data, user=SYSTEM), operator(*EDITOR)
    shown = client.post(url("test", row.pk)).text
    assert "has changed" in shown
    assert old.get_fingerprint() in shown
    answer = {"host_key": ssh.connection["hostKey"]}
    assert "Enter the secret again" in client.post(url("host_key", row.pk), answer).text
    assert client.post(url("host_key", row.pk), {"host_key": "nonsense"}).status_code == 400
    assert ssh.sign_ins == []
    done = client.post(url("host_key", row.pk), answer | {"secret": PASSWORD}, follow=True)
    assert "The test passed" in done.text


def test_testing_and_confirming_each_need_their_permission(ssh, operator):
    row = connections.save(ssh.connection | {"hostKey": ""}, user=SYSTEM)
    viewer = operator("view_connection")
    assert "use_connection" in viewer.post(url("test", row.pk), follow=True).text
    user = operator("view_connection", "use_connection", name="user")
    assert "not confirmed yet" in user.post(url("test", row.pk), follow=True).text
    assert user.get(url("test", row.pk)).status_code == 405
    answer = {"host_key": ssh.connection["hostKey"]}
    assert user.post(url("host_key", row.pk), answer).status_code == 403


@pytest.mark.parametrize(("auth", "field"), [("password", "secret"), ("key", "private_key")])
def test_no_page_shows_a_secret_and_an_empty_field_keeps_it(operator, auth, field):
    client, form = operator(*EDITOR), FORM | {"auth": auth}
    refused = client.post(url("add"), form | {field: "hunter2", "host": "not a host"})
    assert list(refused.context["adminform"].form.errors) == ["host", field]
    assert list(client.post(url("add"), form).context["adminform"].form.errors) == [field]
    client.post(url("add"), form | {field: "hunter2"})
    row = Connection.objects.get()
    for page in (refused, *map(client.get, (url("change", row.pk), url("changelist")))):
        assert "hunter2" not in page.text
        assert row.sealed not in page.text
    moved = client.post(url("change", row.pk), form | {"host": "b.test"})
    assert list(moved.context["adminform"].form.errors) == [field]
    client.post(url("change", row.pk), form | {"name": "renamed"})
    assert Endpoint.of(Connection.objects.get(name="renamed")).secret == "hunter2"


def test_the_delete_page_names_the_entries_that_use_a_connection(operator):
    row = connections.save(FORM, user=SYSTEM)
    catalogue.draft("box://{+path}", type="sftp", config={"connection": "box"})
    client = operator("view_connection", "delete_connection")
    assert "in use by: box://{+path}" in client.post(url("delete", row.pk), {"post": "yes"}).text
    catalogue.draft("box://{+path}", "text instead")
    client.post(url("delete", row.pk), {"post": "yes"})
    assert not Connection.objects.exists()
