"""What waits for a time, or names something that is gone, stays with its team and its review."""

import pytest
from django.utils import timezone

from mcp_resources.actions import datasources
from mcp_resources.actions.entries import due_versions
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Audit, DataSource, Entry
from tests.support import catalogue
from tests.support.admin_forms import ROOT
from tests.teams.operators import Operator, text_entry

FAR = "2990-01-01T00:00:00Z"


def test_an_approved_version_goes_live_at_the_address_that_was_approved(db, configure):
    configure(REQUIRE_REVIEW=True)
    ann, bob = Operator("ann"), Operator("bob")
    path = f"resources/{ann.api('POST', 'resources/', text_entry('docs://a'), 201)['id']}/"
    ann.api("PATCH", path, {"publishAt": FAR})
    ann.api("POST", path + "submit/")
    bob.api("POST", path + "approve/")
    assert "scheduled" in str(ann.api("PATCH", path, {"uri": "docs://b"}, 400))
    Entry.objects.update(publish_at=timezone.now())
    due_versions.publish_due()
    assert list(Entry.objects.values_list("address", "status")) == [("docs://a", "published")]


def test_a_change_that_only_a_deferred_edit_still_holds_is_its_authors(db, configure):
    configure(REQUIRE_REVIEW=True)
    ann, bob, cy = map(Operator, ("ann", "bob", "cy"))
    draft = {"name": "entry", "type": "text", "config": {"text": "later"}}
    listed = [text_entry("docs://a", status="published", draft=draft)]
    ann.api("POST", "import/", {"resources": listed})
    path = f"resources/{Entry.objects.get().pk}/"
    bob.api("PATCH", path, {"title": "Unseen"})
    bob.api("POST", "import/?force=true", {"resources": [text_entry("docs://a")]})
    cy.api("POST", path + "publish/")
    entry = Entry.objects.get()
    assert (entry.live.title, entry.title) == ("", "Unseen")
    bob.api("POST", path + "publish/", status=403)
    cy.api("POST", path + "publish/")


def test_the_connection_of_a_scheduled_version_is_in_use(ruby):
    config = {"connection": "ruby-server", "url": "/{page}"}
    fields = {"type": "http", "config": config, "owner": "ruby", "publishAt": FAR}
    catalogue.publish("wiki://{page}", **fields)
    catalogue.draft("wiki://{page}", "edited later")
    refusal = ruby.member.api("DELETE", f"connections/{ruby.connection.pk}/", status=400)
    assert "wiki://{page}" in str(refusal)


@pytest.mark.parametrize("way", ["add", "rename", "import"])
def test_a_team_cannot_fill_anothers_entry_by_taking_the_slug_that_it_names(ruby, jade, way):
    config = {"source": "ruby-source"}
    catalogue.publish("kb://{+path}", type="datasource", config=config, owner="ruby")
    datasources.delete([ruby.source], user=SYSTEM)
    source = {"slug": "ruby-source"}
    request = {
        "add": ("POST", "datasources/", source),
        "rename": ("PATCH", f"datasources/{jade.source.pk}/", source),
        "import": ("POST", "import/", {"dataSources": [source]}),
    }[way]
    assert "Another team" in str(jade.member.api(*request, 400))
    assert not DataSource.objects.filter(**source).exists()
    ruby.member.api("POST", "datasources/", source, 201)


def test_a_search_in_a_teams_collection_is_that_teams(ruby, jade):
    now = timezone.now()
    for slug in ("", "ruby-collection"):
        search = {"action": "search", "outcome": "not found", "query": f"asked-at-{slug or 'root'}"}
        Audit.objects.create(key=slug, at=now, last_at=now, collection=slug, **search)
    for team, count in ((ruby, 2), (jade, 1)):
        assert len(team.member.api("GET", "audit/")["results"]) == count
        report = team.member.admin.get(f"{ROOT}audit/searches/").text
        assert ("asked-at-root" in report, "asked-at-ruby" in report) == (True, team is ruby)
