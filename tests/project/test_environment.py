"""The site's settings, from the environment."""

import os
import runpy
import stat

import pytest
from django.core.exceptions import ImproperlyConfigured

from project import environment


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.setattr(environment, "given", {})

    def load(**variables):
        monkeypatch.setattr(os, "environ", {"DATA_DIR": str(tmp_path), **variables})
        return runpy.run_path(os.path.join(os.path.dirname(environment.__file__), "settings.py"))

    return load


def test_by_default_debug_is_off_and_only_the_owner_can_read_the_key_and_the_data(load, tmp_path):
    first = load()
    assert (first["DEBUG"], first["MCP_RESOURCES"]) == (False, {})
    assert load()["SECRET_KEY"] == first["SECRET_KEY"]
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {"secret_key": 0o600, "db.sqlite3": 0o600}


def test_each_kind_of_key_is_read(load):
    settings = load(
        MCP_ALLOW_ANONYMOUS="True",
        MCP_RATE_LIMIT="1e3",
        MCP_MAX_CONTENT_BYTES="500000000",
        MCP_PRIVATE_HOSTS="wiki, files,",
        MCP_SERVER_INFO='{"name": "intranet"}',
        MCP_INSTRUCTIONS="$5 a month",
        MCP_PAGE_SIZE="",
    )
    assert settings["MCP_RESOURCES"] == {
        "ALLOW_ANONYMOUS": True,
        "RATE_LIMIT": 1000,
        "MAX_CONTENT_BYTES": 500_000_000,
        "PRIVATE_HOSTS": ["wiki", "files"],
        "SERVER_INFO": {"name": "intranet"},
        "INSTRUCTIONS": "$5 a month",
    }
    assert settings["DATA_UPLOAD_MAX_MEMORY_SIZE"] > 500_000_000 * 4 / 3


def test_a_further_database_is_allowed_for_sql_and_left_as_it_is(load):
    settings = load(MCP_DATABASE_SALES_EU_URL="sqlite:////srv/sales.sqlite3")
    assert settings["MCP_RESOURCES"] == {"SQL_DATABASES": ["sales_eu"]}
    assert settings["DATABASES"]["sales_eu"]["NAME"] == "/srv/sales.sqlite3"
    assert not settings["DATABASES"]["sales_eu"].get("OPTIONS")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTPS", "ture"),
        ("MCP_PAGE_SIZE", "1,000"),
        ("MCP_MODELS", "shop.Order"),
        ("DATABASE_URL", "mysql://ann:hunter2@db/site"),
        ("DATABASE_URL", "postgres://ann:hunter2@db:port/site"),
        ("MCP_DATABASE_DEFAULT_URL", "sqlite:///other"),
    ],
)
def test_a_value_that_cannot_be_read_is_named_and_not_shown(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as caught:
        load(**{name: value})
    assert value not in str(caught.value)


def test_mail_goes_only_to_a_server_that_the_environment_names(load):
    assert "dummy" in load()["EMAIL_BACKEND"]
    given = load(EMAIL_URL="smtp+tls://ann:secret@mail.invalid:587")
    assert (given["EMAIL_HOST"], given["EMAIL_USE_TLS"]) == ("mail.invalid", True)
    with pytest.raises(ImproperlyConfigured, match="EMAIL_URL must be"):
        load(EMAIL_URL="mail.invalid")
