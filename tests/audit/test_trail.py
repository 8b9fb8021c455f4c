"""What the audit trail records, and who may see it."""

import csv
import io
from datetime import timedelta

from django.contrib.auth.models import Group
from django.db import OperationalError
from django.utils import timezone

from mcp_resources.actions import datasources
from mcp_resources.actions.entries import drafts
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.admin.audit import download
from mcp_resources.catalogue import audit_trail
from mcp_resources.db import audit_rows, pruning
from mcp_resources.models import Audit, Token
from mcp_resources.types.datasource.visibility import DOCUMENT_TEMPLATE
from tests.api.conftest import Api
from tests.support import catalogue
from tests.support.admin_forms import ROOT
from tests.support.servers import eventually
from tests.teams.operators import Operator, Team


def call(client, name, **arguments):
    return client.call("tools/call", name=name, arguments=arguments)


def test_identical_reads_share_a_row_across_processes_and_name_their_token(dial, server, trail):
    entry, token = catalogue.publish("docs://pay"), catalogue.token("ann", name="Laptop")
    for transport in ("websocket", "http"):
        client = dial(token, transport)
        client.read("docs://pay")
        client.read("docs://pay")
        server.reset()
    fields = ("user", "client", "credential", "action", "uri", "entry", "version", "count")
    assert trail(*fields) == [
        ("ann", "Laptop", token[:10], "read", "docs://pay", entry.pk, entry.live.label, 4)
    ]


def test_a_read_in_the_next_minute_has_a_row_of_its_own(dial, trail, monkeypatch):
    catalogue.publish("docs://pay")
    client, earlier = dial(), audit_trail.time() - 60
    client.read("docs://pay")
    monkeypatch.setattr(audit_trail, "time", lambda: earlier)
    client.read("docs://pay")
    assert trail("count") == [(1,), (1,)]


def test_refusals_are_told_from_misses_on_every_way_of_reading(dial, trail, client):
    hidden = catalogue.publish("docs://pay", access=catalogue.only("hr"))
    shown = catalogue.publish("docs://leave")
    reader = dial()
    client.force_login(catalogue.user("bob", permissions=["connect"]))
    for uri in ("docs://leave", "docs://pay", "docs://typo"):
        reader.finds(uri)
        call(reader, "fetch", id=uri)
        client.get("/mcp-document/", {"id": uri})
    outcomes = [("not found", None), ("ok", shown.pk), ("refused", hidden.pk)]
    assert trail("action", "outcome", "entry") == [
        (action, *outcome) for action in ("fetch", "page", "read") for outcome in outcomes
    ]
    assert trail("user", "uri", query="user=bob&uri=DOCS://pay") == [("bob", "docs://pay")]
    assert trail("uri", query="outcome=refused&action=fetch") == [("docs://pay",)]


def test_getting_an_entry_as_a_prompt_is_a_read(dial, trail):
    entry = catalogue.publish("docs://brief", name="brief", prompt=True)
    dial().call("prompts/get", name="brief")
    assert trail("action", "uri", "entry") == [("prompt", "docs://brief", entry.pk)]


def test_a_clients_odd_text_is_stored_and_costs_no_other_row(dial, trail):
    client, long = dial(), "docs://" + "".join(map(str, range(2000)))
    call(client, "search", query="a\x00b")
    client.finds(long)
    assert trail("query", query="action=search") == [("a\ufffdb",)]
    assert trail("uri", query=f"uri={long}") == [(long[:1999] + "…",)]


def test_rows_wait_for_a_database_that_is_out_of_reach(dial, trail, monkeypatch):
    catalogue.publish("docs://pay")
    failures = []

    def fail(pending):
        failures.append(pending)
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(audit_trail, "FLUSH_SECONDS", 0.02)
        patch.setattr(audit_rows, "write", fail)
        client = dial()
        client.read("docs://pay")
        eventually(lambda: failures)
        client.read("docs://pay")
    assert trail("count") == [(2,)]


def test_old_rows_and_those_past_the_cap_are_pruned(dial, trail, configure):
    client = dial()
    for name in "abcd":
        client.finds(f"docs://{name}")
    assert len(trail("uri")) == 4
    Audit.objects.filter(uri="docs://a").update(at=timezone.now() - timedelta(days=31))
    pruning.prune()
    assert Audit.objects.count() == 3
    configure(AUDIT_MAX_ROWS=2)
    pruning.prune()
    assert trail("uri") == [("docs://c",), ("docs://d",)]


def test_rows_and_totals_outlive_an_entry_and_stay_its_teams(dial, server, trail, admin_client):
    ruby, jade = Operator("r", "ruby"), Operator("j", "jade")
    entry = catalogue.publish("docs://pay", owner="ruby")
    client = dial(catalogue.token("ann"))
    client.read("docs://pay")

    def seen():
        return [
            (trail("user", "uri", to=each), each.admin.get(f"{ROOT}usage/").context["reads"])
            for each in (ruby, jade)
        ]

    assert seen() == [([("ann", "docs://pay")], 1), ([], 0)]
    catalogue.retire("docs://pay")
    entry.refresh_from_db()
    drafts.delete([entry], user=SYSTEM)
    catalogue.user("ann").delete()
    assert seen() == [([("ann", "docs://pay")], 1), ([], 0)]
    assert b"docs://pay" not in jade.admin.get(f"{ROOT}audit/download/").getvalue()
    Group.objects.get(name="ruby").delete()
    assert seen() == [([], 0), ([], 0)]
    assert admin_client.get(f"{ROOT}usage/").context["reads"] == 1


def test_reads_of_a_data_source_are_its_teams_even_through_a_shared_template(dial, trail):
    ruby, jade = Team("ruby"), Team("jade")
    catalogue.publish(DOCUMENT_TEMPLATE, type="datasource", config={})
    uri = f"knowledge://datasource/{ruby.source.pk}/document/layoffs.md"
    dial().finds(uri)
    assert [trail("uri", to=team.member) for team in (ruby, jade)] == [[(uri,)], []]
    datasources.delete([ruby.source], user=SYSTEM)
    assert [trail("uri", to=team.member) for team in (ruby, jade)] == [[(uri,)], []]


def test_the_trail_needs_view_audit(db, client):
    client.force_login(catalogue.user("ed", permissions=["view_entry"], is_staff=True))
    api, pages = (
        Api(catalogue.token("ed", scopes=["catalogue:manage"])),
        ("", "download/", "searches/"),
    )
    api("GET", "audit/", status=403)
    assert {client.get(f"{ROOT}audit/{page}").status_code for page in pages} == {403}
    catalogue.user("ed", permissions=["view_entry", "view_audit"])
    assert api("GET", "audit/?since=2026-01-01T00:00:00Z&entry=1")["results"] == []
    assert {client.get(f"{ROOT}audit/{page}").status_code for page in pages} == {200}
    for query in ("user=%00", "entry=" + "9" * 30, "action=x", "since=x", "who=ann"):
        api("GET", f"audit/?{query}", status=400)


def test_a_filter_that_is_not_valid_gives_an_error_and_no_file(admin_client):
    for name in ("user", "uri", "entry", "since", "until", "credential", "action"):
        page = admin_client.get(f"{ROOT}audit/download/", {name: "\x00", "after": "9" * 30})
        assert name in page.context["form"].errors
    assert admin_client.get(f"{ROOT}audit/?until=9999-12-31").context["form"].errors


def test_the_download_is_whole_and_its_text_stays_text(dial, server, admin_client, monkeypatch):
    monkeypatch.setattr(download, "ROWS_PER_QUERY", 2)
    client = dial(catalogue.token("@ann", name="-1+1"))
    for query in ("=1+1", " +cmd", 'a,"b"', "größe", "\uff1d1"):
        call(client, "search", query=query)
    server.reset()
    Audit.objects.update(at=timezone.now())
    file = admin_client.get(f"{ROOT}audit/download/").getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(file)))
    assert sorted(row["query"] for row in rows) == ["'+cmd", "'=1+1", "'\uff1d1", 'a,"b"', "größe"]
    assert {(row["user"], row["client"]) for row in rows} == {("'@ann", "'-1+1")}


def test_the_report_has_searches_whose_caller_fetched_no_result(dial, server, admin_client):
    for word in ("holiday", "parking"):
        catalogue.publish(f"docs://{word}", f"All about {word}.")
    catalogue.publish("docs://weather/{city}", title="Forecast")
    ann, bob = catalogue.token("ann"), catalogue.token("bob")
    client = dial(ann)
    for query in ("Zeppelin", "zeppelin", "parking", "holiday", "forecast"):
        call(client, "search", query=query)
    call(client, "fetch", id="docs://weather/oslo")
    call(dial(bob), "fetch", id="docs://parking")
    server.reset()
    call(dial(ann), "fetch", id="docs://holiday")
    server.reset()
    page = admin_client.get(f"{ROOT}audit/searches/")
    rows = [(r["words"], r["found_nothing"], r["not_fetched"]) for r in page.context["rows"]]
    assert rows == [("zeppelin", 2, 0), ("parking", 0, 1)]


def test_a_token_shows_who_revoked_it_and_that_its_owner_is_deactivated(admin_client):
    for name in ("ann", "bob"):
        catalogue.token(name)
    ann, bob = Token.objects.order_by("pk")
    admin_client.post(f"{ROOT}token/", {"action": "revoke", "_selected_action": ann.pk})
    bob.user.is_active = False
    bob.user.save()
    page = admin_client.get(f"{ROOT}token/").text
    assert "Revoked by admin" in page
    assert "Owner deactivated" in page
    assert ">Valid<" not in page
