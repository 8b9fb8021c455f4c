"""The site that the docs build: its own tests pass, and its commands stay light."""

import re

import pytest

from tests.embedding.sites import Site

HEAVY = {
    *("mcp", "mcp_types", "jsonschema", "httpx2", "asyncssh", "ftplib", "boto3", "storages"),
    *("pypdfium2", "PIL", "anydoc", "olefile", "rapidocr", "lxml"),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("documented"))
    site.follow("embedding.md", "Three edits")
    site.follow("writing-a-type.md")
    site.follow("decorators.md")
    return site


def imported(site, *arguments):
    log = site.run("-X", "importtime", *arguments).stderr
    return set(re.findall(r"^import time:.*\| +(\w+)", log, re.MULTILINE))


def test_the_examples_pass_their_own_tests(site):
    site.manage("makemigrations wiki shop")
    assert re.search(r"Ran 15 tests.*\sOK\s", site.run("manage.py", "test").stderr, re.DOTALL)


def test_start_up_and_checks_import_neither_the_sdk_nor_a_back_end(site):
    modules = imported(site, "manage.py", "check", "--fail-level", "WARNING")
    assert {"mcp_resources", "pydantic"} <= modules
    assert modules & HEAVY == set()


def test_a_site_with_no_handlers_does_not_even_import_pydantic(tmp_path):
    site = Site(tmp_path)
    site.follow("embedding.md", "Three edits")
    site.environment["DJANGO_SETTINGS_MODULE"] = "mysite.settings"
    modules = imported(site, "-c", "import django; django.setup()")
    assert "mcp_resources" in modules
    assert modules & {*HEAVY, "pydantic", "yaml", "cryptography"} == set()
    code = "from django.conf import settings; settings.MCP_RESOURCES = {'PAGE_SIZE': 5}"
    modules = imported(site, "-c", f"{code}; import django; django.setup()")
    assert modules & {"pydantic", "pydantic_core"} == {"pydantic_core"}
