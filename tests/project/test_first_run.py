"""What the quickstart sets up, and what it leaves alone."""

import socket

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from mcp_resources.actions import tokens
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry, Token
from project import first_run
from tests.support.catalogue import publish, user

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _data_dir(settings, tmp_path):
    settings.DATA_DIR = tmp_path


def test_a_later_run_gives_the_same_secrets_and_changes_nothing():
    first_run.set_up()
    login = first_run.login()
    assert User.objects.get().check_password(login.password)
    Entry.objects.filter(status="draft").delete()
    first_run.set_up()
    assert first_run.login() == login
    assert Token.objects.count() == 1
    assert not Entry.objects.filter(status="draft").exists()


def test_secrets_that_no_longer_work_are_not_shown():
    first_run.set_up()
    admin = User.objects.get()
    admin.set_password("changed")
    admin.save()
    tokens.revoke(Token.objects.all(), user=SYSTEM)
    assert first_run.login() == ("admin", None, None)


def test_setting_up_another_database_keeps_the_secrets_of_the_first():
    first_run.set_up()
    first = first_run.login()
    User.objects.all().delete()
    first_run.set_up()
    assert first_run.login().password not in (None, first.password)
    assert f"{first.password} {first.token}" in first_run.credentials_file().read_text()


def test_no_account_is_made_if_its_secrets_cannot_be_kept():
    first_run.credentials_file().mkdir()
    with pytest.raises(OSError, match="credentials"):
        first_run.set_up()
    assert not User.objects.exists()


def test_a_site_with_a_superuser_gets_no_other_and_no_demo():
    user("root", is_superuser=True)
    first_run.set_up()
    assert first_run.login() == ("root", None, None)
    assert not Entry.objects.exists()


def test_a_catalogue_with_entries_gets_no_demo():
    publish("docs://guide")
    first_run.set_up()
    assert Entry.objects.count() == 1


def test_an_ordinary_user_called_admin_is_not_promoted():
    user("admin")
    with pytest.raises(CommandError, match="createsuperuser"):
        first_run.set_up()


def test_a_taken_port_is_named_before_anything_is_set_up(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("PORT", port := str(taken.getsockname()[1]))
        with pytest.raises(CommandError, match=f"Port {port} cannot be used"):
            call_command("mcp_quickstart")
    assert not User.objects.exists()
