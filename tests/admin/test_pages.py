"""What holds for every page: permissions, constant queries, and a site's own AdminSite."""

import subprocess
import sys

import pytest
from django.contrib.admin import AdminSite
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import path
from django.utils import timezone

from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.admin import register_on
from mcp_resources.models import Usage
from tests.support import catalogue, servers
from tests.support.admin_forms import ROOT, send, url

own_site = AdminSite(name="own")
register_on(own_site)
urlpatterns = [path("own/", own_site.urls)]

LISTS = [
    *("resource/", "resourcetemplate/", "tag/", "collection/", "token/", "usage/"),
    *("resource/?q=docs&status=changed&type=text&tag=all", "resource/who-sees-what/"),
]
ENTRY_PAGES = ["change", "preview", "content", "download", "history", "diff", "roll-back/1"]


def fill(numbers):
    for n in numbers:
        placed = {"tags": ["all", f"tag{n}"], "access": catalogue.only(f"group{n}")}
        entry = catalogue.publish(f"docs://{n}", **placed)
        catalogue.draft(f"docs://{n}", "changed")
        catalogue.publish(f"docs://{n}/{{part}}", **placed)
        catalogue.token(f"user{n}")
        collections.save({"slug": f"c{n}", **placed}, user=SYSTEM)
        Usage.objects.create(entry=entry, hour=timezone.now(), reads=2, errors=1)
    return entry


def test_lists_make_a_constant_number_of_queries_and_load_no_content(admin_client):
    def queries(page):
        with CaptureQueriesContext(connection) as captured:
            assert admin_client.get(ROOT + page).status_code == 200
        assert not [query for query in captured if '"config"' in query["sql"]]
        return len(captured)

    fill(range(1))
    few = {page: queries(page) for page in LISTS}
    fill(range(1, 5))
    assert {page: queries(page) for page in LISTS} == few


def test_staff_without_permissions_reach_no_page(operator):
    entry, client = fill([0]), operator()
    pages = [*LISTS, "resource/add/", "resource/upload/", "resource/import/", "resource/export/"]
    for page in [*(ROOT + page for page in pages), *(url(entry, page) for page in ENTRY_PAGES)]:
        assert (page, client.get(page).status_code) == (page, 403)


def test_the_permission_to_view_opens_every_page_of_an_entry(operator):
    entry, client = fill([0]), operator("view_entry")
    for page in ENTRY_PAGES:
        assert (page, client.get(url(entry, page)).status_code) == (page, 200)
    assert client.post(url(entry), {"name": "mine"}).status_code == 403


def test_odd_parameters_cause_no_server_error(admin_client):
    entry = fill([0])
    names = ("q", "tag", "type", "status", "user", "version", "old", "part", "page", "period")
    pages = [ROOT + "resource/", ROOT + "usage/", ROOT + "resource/who-sees-what/"]
    for page in [
        *pages,
        *(url(entry, page) for page in ("preview", "download", "diff", "history")),
    ]:
        for value in ("\x00", "9" * 30):
            assert admin_client.get(page, dict.fromkeys(names, value)).status_code < 500


def test_a_list_takes_only_the_lookups_of_its_own_filters(admin_client):
    for page, status in {
        "resource/?visibility__exact=public&tag=a&o=1&p=1": 200,
        "datasource/?status__exact=draft": 200,
        "connection/?scheme__exact=ftp": 200,
        "resource/?config__text__contains=a": 400,
        "resource/?visibility__regex=(": 400,
        "resource/?visibility__exact=%00": 400,
        "token/?digest__startswith=a": 400,
    }.items():
        assert (page, admin_client.get(ROOT + page).status_code) == (page, status)


@pytest.mark.urls(__name__)
def test_a_sites_own_admin_site_serves_every_page_with_its_own_links(admin_client):
    entry = fill([0])
    for page in [*(ROOT + page for page in LISTS), *(url(entry, page) for page in ENTRY_PAGES)]:
        assert admin_client.get(page.replace("/admin/", "/own/")).status_code == 200
    form = url(entry).replace("/admin/", "/own/")
    assert send(admin_client, form, _publish="1").url == form


def test_pages_work_without_time_zones(admin_client, settings):
    settings.USE_TZ = False
    fill([0])
    entry = catalogue.draft("docs://0", annotations={"lastModified": "2025-01-12T15:00:58Z"})
    assert admin_client.get(ROOT + "usage/?period=week").context["reads"] == 2
    assert send(admin_client, url(entry), last_modified="2026-01-02T03:04").status_code == 302
    entry.refresh_from_db()
    assert entry.annotations == {"lastModified": "2026-01-02T03:04:00Z"}


def test_start_up_loads_no_form_of_an_entry():
    heavy = ("mcp_resources.admin.entries.form", "mcp_resources.actions.validation", "markdown_it")
    code = f"import django, sys; django.setup(); print(sys.modules.keys() & {set(heavy)})"
    done = subprocess.run([sys.executable, "-c", code], cwd=servers.ROOT, capture_output=True)
    assert done.stdout.strip() == b"set()"
