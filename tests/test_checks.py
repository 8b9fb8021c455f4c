"""System checks name each missing piece, with a hint."""

import json

import pytest
from django.core import checks
from django.db import connection
from django.test import Client
from django.urls import include, path, re_path

urlpatterns = []


def found(**options):
    """What each of our messages says, by its id."""
    messages = checks.run_checks(tags=["mcp_resources"], **options)
    assert all(each.hint for each in messages)
    return {each.id.removeprefix("mcp_resources."): each.msg for each in messages}


def test_a_sound_site_gets_no_message(configure):
    configure(
        SERVER_INFO={"name": "shop"},
        CACHE_HINT={"ttlMs": 5, "scope": "public"},
        HANDLER_CONTEXT="contextlib.nullcontext",
        AUTHENTICATION_CLASSES=["rest_framework.authentication.SessionAuthentication"],
        UPLOAD_STORAGE="default",
        IDEMPOTENCY_STORE="django.core.cache.cache",
        STORAGES=["default"],
        SQL_DATABASES=("default",),
        READ_TIMEOUT=5,
        MODELS={"auth.Group": ["name"]},
    )
    assert found(include_deployment_checks=True) == {}


@pytest.mark.parametrize(
    ("key", "value", "id", "cause"),
    [
        ("ALLOW_ANONYMUS", True, "E001", "Did you mean ALLOW_ANONYMOUS?"),
        ("DIRECTORY_ROOTS", "/srv", "E001", "must be a list"),
        ("PAGE_SIZE", 0, "E001", "must be a whole number above zero, not 0"),
        ("PAGE_SIZE", True, "E001", "must be a whole number above zero"),
        ("PAGE_SIZE", "10", "E001", "must be a whole number above zero"),
        ("READ_TIMEOUT", float("nan"), "E001", "must be a number above zero"),
        ("ALLOW_ANONYMOUS", "false", "E001", "must be True or False"),
        ("MODELS", ["auth.Group"], "E001", "must be a dict"),
        ("SERVER_INFO", {"version": 2}, "E002", "version: Input should be a valid string"),
        ("SERVER_INFO", {"nmae": "shop"}, "E002", "nmae"),
        ("CACHE_HINT", {"ttl": 5}, "E003", "no key ttl"),
        ("CACHE_HINT", {"ttlMs": "5"}, "E003", "whole number"),
        ("CACHE_HINT", {"scope": "shared"}, "E003", "shared"),
        ("HANDLER_CONTEXT", "absent.tenant", "E004", "No module named 'absent'"),
        ("HANDLER_CONTEXT", lambda: None, "E004", "too many positional arguments"),
        ("HANDLER_CONTEXT", 7, "E004", "not a callable"),
        ("AUTHENTICATION_CLASSES", ["json.JSONDecoder"], "E005", "json.JSONDecoder"),
        ("AUTHENTICATION_CLASSES", ["absent.Class"], "E005", "absent"),
        ("UPLOAD_STORAGE", "s3", "E006", "no alias 's3'"),
        ("IDEMPOTENCY_STORE", "builtins.dict", "E007", "lacks add, set, delete"),
        ("STORAGES", ["s3"], "E008", "no alias 's3'"),
        ("SQL_DATABASES", ["sales"], "E009", "no alias 'sales'"),
        ("SEARCH_LANGUAGES", ["en", "German"], "E013", "German"),
        ("MODELS", {"auth.Absent": ["id"]}, "E012", "Absent"),
        ("MODELS", {"auth.Group": {"fields": ["id"], "rows": "a.b"}}, "E012", "'a'"),
    ],
)
def test_a_bad_setting_is_named_with_its_cause(configure, key, value, id, cause):
    configure(**{key: value})
    ((found_id, message),) = found().items()
    assert found_id == id
    assert key in message
    assert cause in message


def test_a_setting_that_is_no_dict_is_named(settings):
    settings.MCP_RESOURCES = ["ALLOW_ANONYMOUS"]
    assert "must be a dict" in found()["E001"]


def test_another_database_is_refused(monkeypatch):
    monkeypatch.setattr(connection, "vendor", "mysql")
    assert list(found()) == ["E010"]


def test_each_missing_edit_is_named(settings):
    settings.INSTALLED_APPS = [
        each for each in settings.INSTALLED_APPS if "contenttypes" not in each
    ]
    settings.ROOT_URLCONF = __name__
    settings.ASGI_APPLICATION = "django.core.asgi.application"
    messages = found()
    assert list(messages) == ["E011", "W001", "W002"]
    assert messages["E011"].startswith("django.contrib.contenttypes is not installed")


def test_a_site_with_no_asgi_module_is_told_so(settings):
    settings.ASGI_APPLICATION, settings.WSGI_APPLICATION = None, "tests.wsgi.application"
    assert found() == {"W002": "tests.asgi is missing, so /mcp is not served."}


def test_a_catch_all_above_the_apps_urls_is_named(settings):
    patterns = (re_path(r"^.*/$", print), path("", include("mcp_resources.urls")))
    settings.ROOT_URLCONF = patterns
    assert found()["W004"] == "The pattern ^.*/$ takes the app's URLs."
    settings.ROOT_URLCONF = patterns[::-1]
    assert "W004" not in found()


def test_a_deployment_on_sqlites_defaults_is_warned(monkeypatch):
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setitem(connection.settings_dict, "OPTIONS", {})
    assert found() == {}
    assert list(found(include_deployment_checks=True)) == ["W003"]


@pytest.mark.parametrize("url", ["/mcp", "/mcp/", "/mcp/handbook", "/mcp/health/ready"])
def test_a_request_that_reaches_djangos_urls_is_told_how_to_start_the_server(url, settings):
    settings.MIDDLEWARE = [
        *settings.MIDDLEWARE,
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
    ]
    response = Client(enforce_csrf_checks=True).post(url, "{}", "application/json")
    assert response.status_code == 501
    assert "uvicorn" in json.loads(response.content)["error"]["message"]
