"""Who gets to own something, and what an owner keeps from other teams."""

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.db.models import ProtectedError
from django.utils import timezone

from mcp_resources.actions import collections, datasources, tokens
from mcp_resources.actions.entries import drafts, ownership, publish_checks
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.api import routes
from mcp_resources.models import Collection, Connection, DataSource, Entry, Resource, Usage
from tests.support import admin_forms, catalogue
from tests.support.admin_forms import ROOT
from tests.teams.operators import Operator, text_entry

NEW = {
    "resources/": text_entry("docs://new"),
    "collections/": {"slug": "new"},
    "connections/": {"name": "new", "scheme": "https", "host": "files.invalid"},
    "datasources/": {"slug": "new"},
}
FILE = {
    "format": 2,
    "resources": [NEW["resources/"]],
    "collections": [NEW["collections/"]],
    "connections": [NEW["connections/"]],
    "dataSources": [NEW["datasources/"]],
}
OWNED = (Entry, Collection, Connection, DataSource)


def owned_by(owner):
    return {
        key: [item | {"owner": owner} for item in items] if key != "format" else items
        for key, items in FILE.items()
    }


def owners():
    return {name for model in OWNED for name in model.objects.values_list("owner__name", flat=True)}


def test_every_page_and_route_of_another_teams_object_is_that_of_a_missing_one(ruby, jade):
    """It walks the URL tables, so a page that is added later is covered too."""
    checked = 0
    for (in_admin, in_api), obj in jade.objects().items():
        (pages,) = (x for m, x in admin.site._registry.items() if m._meta.model_name == in_admin)
        requests = [
            (ruby.member.admin, method, f"{ROOT}{in_admin}/{url.pattern}")
            for url in pages.get_urls()
            for method in ("GET", "POST")
        ] + [
            (ruby.member.api.client, method.upper(), f"/{routes.PREFIX}{route.path}")
            for route in routes.ROUTES
            if route.path.startswith(f"{in_api}/")
            for method in route.actions
        ]
        for client, method, pattern in requests:
            if "<" in pattern:
                theirs, missing = (_answer(client, method, pattern, pk) for pk in (obj.pk, 999_999))
                assert theirs == missing, (method, pattern)
                assert theirs[0] in (302, 404)
                checked += 1
    assert checked > 100


def _answer(client, method, pattern, pk):
    first, rest = pattern.split("<", 1)
    path = f"{first}{pk}" + "".join(
        "1" * bool(index) + part.split(">", 1)[1] for index, part in enumerate(rest.split("<"))
    )
    response = client.generic(method, path, "{}", "application/json")
    return response.status_code, response.get("Location", "").replace(f"/{pk}/", "/")


def test_a_page_cannot_take_an_object_without_the_policy():
    with pytest.raises(ImproperlyConfigured, match="<int:pk>"):
        admin.site.get_model_admin(Resource).page("<int:id>/files/", "files", "entries.files")


def test_until_someone_sets_an_owner_teams_share_everything(db):
    first, second = Operator("first", "a"), Operator("second", "b")
    first.api("POST", "templates/", text_entry("docs://{+path}", status="published"), 201)
    for path, body in NEW.items():
        made = first.api("POST", path, body, 201)
        assert "owner" not in made
        assert second.api("PATCH", f"{path}{made['id']}/", {})["id"] == made["id"]
    second.api("POST", "resources/", text_entry("docs://specific", status="published"), 201)
    assert owners() == {None}
    assert b"owner" not in second.api.send("GET", "export/").content
    assert "Owner" not in second.admin.get(f"{ROOT}resource/").text


@pytest.mark.parametrize("path", NEW)
def test_a_new_thing_goes_to_the_makers_one_team_unless_they_say_otherwise(ruby, jade, path):
    def owner(operator, **fields):
        made = operator.api("POST", path, NEW[path] | fields, 201)
        operator.api("DELETE", f"{path}{made['id']}/", status=204)
        return made.get("owner")

    both = Operator("both", "ruby", "jade")
    assert owner(Operator("one", "ruby", "everyone")) == "ruby"
    assert owner(ruby.member, owner=None) is None
    assert owner(both) is None
    assert owner(both, owner="jade") == "jade"
    for name in ("jade", "nobody"):
        refusal = ruby.member.api("POST", path, NEW[path] | {"owner": name}, 400)
        assert refusal == {"owner": [f'You are not in a group "{name}".']}


@pytest.mark.parametrize("path", NEW)
def test_a_manager_moves_a_thing_and_other_changes_keep_its_owner(ruby, jade, path):
    manager = Operator("manager", manages_all=True)
    one = f"{path}{ruby.member.api('POST', path, NEW[path], 201)['id']}/"
    assert manager.api("PATCH", one, {"owner": "jade"})["owner"] == "jade"
    ruby.member.api("GET", one, status=404)
    change = {"path": "/x"} if path == "connections/" else {"title": "New"}
    assert jade.member.api("PATCH", one, change)["owner"] == "jade"
    assert "owner" not in jade.member.api("PATCH", one, {"owner": None})
    ruby.member.api("GET", one)


def test_leaving_a_team_ends_access(ruby, django_capture_on_commit_callbacks):
    one = f"resources/{ruby.resource.pk}/"
    ruby.member.api("GET", one)
    with django_capture_on_commit_callbacks(execute=True):
        ruby.member.user.groups.clear()
    ruby.member.api("GET", one, status=404)


def test_a_form_that_is_sent_without_the_field_keeps_the_owner(ruby):
    for (model, _path), obj in ruby.objects().items():
        path = f"{ROOT}{model}/{obj.pk}/change/"
        values = admin_forms.inputs(ruby.member.admin.get(path)) | {"title": "New"}
        values.pop("owner", None)
        assert ruby.member.admin.post(path, values).status_code == 302
    assert owners() == {"ruby"}


def test_a_file_carries_owners_and_needs_force_to_take_one_away(db):
    manager = Operator("manager", manages_all=True)
    manager.api("POST", "import/?dryRun=true", owned_by("new team"))
    assert not Group.objects.exists()
    manager.api("POST", "import/", owned_by("new team"))
    exported = manager.api("GET", "export/")
    assert {exported[key][0]["owner"] for key in FILE if key != "format"} == {"new team"}
    assert manager.api("POST", "import/", exported)["changes"] == []
    assert manager.api("POST", "import/", FILE)["changes"] == []
    assert len(manager.api("POST", "import/", owned_by(None), 400)) == 4
    assert manager.api("POST", "import/?force=true", owned_by(None))["summary"].startswith(
        "4 owner"
    )
    assert owners() == {None}


def test_an_import_gives_new_things_to_the_importers_team(ruby):
    ruby.member.api("POST", "import/", FILE)
    assert owners() == {"ruby"}


@pytest.mark.parametrize(
    ("theirs", "address", "is_free"),
    [
        ("hr://{+path}", "hr://pay", False),
        ("hr://{+path}", "HR://pay/{year}", False),
        ("hr://{+path}", "hr://{+other}", False),
        ("hr://a/{name}", "hr://{x}/salaries", False),
        ("hr://a/{name}", "hr://a%2Fpay", False),
        ("hr://a/{name}", "hr://a//pay", False),
        ("hr://a/{name}", "hr://a/{name}.md", False),
        ("hr://a{/name}", "hr://a", False),
        ("hr://a{?q}", "hr://a?q=1", False),
        ("hr://a/{name}", "hr://a/b/c", True),
        ("hr://a/{name}", "hr://{+path}", True),
        ("hr://a/{name}.md", "hr://a/{name}.html", True),
        ("hr://a{/name}", "hr://about", True),
    ],
)
def test_an_entry_cannot_win_another_teams_addresses(db, theirs, address, is_free):
    operator = Operator("operator", "sales")
    Group.objects.create(name="people")
    catalogue.publish(theirs, owner="people")
    key, path = ("uriTemplate", "templates/") if "{" in address else ("uri", "resources/")
    reply = operator.api("POST", path, text_entry(address), 201 if is_free else 400)
    assert is_free or reply == {key: ["This address belongs to another team. Choose another."]}


def test_a_team_adds_entries_under_its_own_template_within_a_wider_one(ruby, jade):
    catalogue.publish("docs://{+path}", owner="jade")
    ruby.member.api("POST", "resources/", text_entry("docs://ruby-area/a"), 201)
    ruby.member.api("POST", "templates/", text_entry("docs://ruby-area/b/{x}"), 201)
    ruby.member.api("POST", "resources/", text_entry("docs://elsewhere"), 400)


def test_a_draft_is_not_published_over_a_template_that_came_later(ruby, jade):
    draft = ruby.member.api("POST", "resources/", text_entry("hr://pay"), 201)
    catalogue.publish("hr://{name}", owner="jade")
    assert "uri" in ruby.member.api("POST", f"resources/{draft['id']}/publish/", status=400)


def test_the_addresses_of_a_data_source_are_its_teams(ruby, jade):
    datasources.publish([ruby.source, jade.source], user=SYSTEM)
    for team, status in ((ruby, 201), (jade, 400)):
        entry = text_entry(f"knowledge://datasource/{team.source.pk}/document/a.md")
        ruby.member.api("POST", "resources/", entry, status)
    for template in Entry.objects.filter(address__startswith="knowledge:", kind="template"):
        ruby.member.api("PATCH", f"templates/{template.pk}/", {"owner": "ruby"}, 400)


def test_another_teams_connection_is_like_one_that_does_not_exist(ruby, jade):
    for name in ("jade-server", "missing"):
        config = {"url": "/x", "connection": name}
        entry = text_entry("web://{x}", type="http", config=config, status="published")
        refusal = ruby.member.api("POST", "templates/", entry, 400)
        assert refusal == {"config": {"connection": [f'There is no connection "{name}".']}}
    form = ruby.member.admin.get(f"{ROOT}resource/add/").text
    assert all(f"ruby-{each}" in form for each in ("server", "source", "tag"))
    assert "jade-" not in form


def test_what_another_team_relies_on_cannot_be_claimed_or_traced(ruby, jade):
    Connection.objects.filter(pk=jade.connection.pk).update(owner=None)
    config = {"url": "/x", "connection": "jade-server"}
    catalogue.draft("web://jade-secret", type="http", config=config, owner="jade")
    shared = f"connections/{jade.connection.pk}/"
    assert "owner" in ruby.member.api("PATCH", shared, {"owner": "ruby"}, 400)
    assert "jade-secret" not in str(ruby.member.api("DELETE", shared, status=400))
    in_their_collection = catalogue.publish("docs://shared", tags=["jade-tag"])
    ruby.member.api("PATCH", f"resources/{in_their_collection.pk}/", {"owner": "ruby"}, 400)
    theirs = collections.save({"slug": "shared", "tags": ["jade-tag"]}, user=SYSTEM)
    ruby.member.api("PATCH", f"collections/{theirs.pk}/", {"owner": "ruby"}, 400)


def test_a_source_shows_no_other_teams_folder(ruby, jade, configure, tmp_path):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    folder = catalogue.publish("files://{+path}", type="directory", config={"path": str(tmp_path)})
    source = datasources.save({"slug": "shared", "follows": folder.address}, user=SYSTEM)
    ruby.member.api("GET", f"datasources/{source.pk}/")
    ownership.reassign([folder], "jade", user=jade.member.user)
    ruby.member.api("GET", f"datasources/{source.pk}/", status=404)
    theirs, missing = (
        ruby.member.api("POST", "datasources/", {"slug": "new", "follows": address}, 400)
        for address in (folder.address, "missing://{+path}")
    )
    assert theirs == missing


def test_a_tag_that_teams_share_counts_only_ones_own_entries_and_stays_as_it_is(ruby, jade):
    for owner in ("ruby", "jade", "jade"):
        catalogue.publish(f"docs://{Entry.objects.count()}", tags=["policy"], owner=owner)
    tags = {tag["name"]: tag for tag in ruby.member.api("GET", "tags/")["results"]}
    assert {name: tag["entries"] for name, tag in tags.items()} == {"ruby-tag": 2, "policy": 1}
    listed = ruby.member.admin.get(f"{ROOT}tag/").context["cl"].result_list
    assert [tag.entry_count for tag in listed] == [1, 2]
    shared, own = (f"tags/{tags[name]['id']}/" for name in ("policy", "ruby-tag"))
    ruby.member.api("PATCH", shared, {"name": "other"}, 403)
    ruby.member.api("DELETE", shared, status=403)
    ruby.member.api("POST", f"{own}merge/", {"into": "policy"}, 403)
    ruby.member.api("PATCH", own, {"name": "other"})


def test_warnings_the_overview_and_previews_name_nothing_of_another_team(ruby, jade):
    hiding = catalogue.publish("docs://jade-area/hidden", owner="ruby")
    catalogue.retire(hiding.address)
    (warning,) = drafts.deletion_warnings([hiding], ruby.member.user)
    assert "{+path}" not in warning
    for team, reads in ((ruby, 3), (jade, 40)):
        Usage.objects.create(entry=team.resource, hour=timezone.now(), reads=reads, errors=1)
    overview = ruby.member.admin.get(f"{ROOT}usage/")
    assert overview.context["reads"] == 3
    assert "jade-page" not in overview.text
    definition = publish_checks.stored_definition(jade.resource)
    with pytest.raises(PermissionDenied, match="manage_all"):
        publish_checks.read_preview(definition, user=ruby.member.user)


def test_a_token_gets_no_scope_that_opens_another_teams_entries(ruby, jade):
    user = ruby.member.user
    assert tokens.issue(user, scopes=["ruby-scope"], user=user)[0].is_valid
    with pytest.raises(PermissionDenied, match="manage_all"):
        tokens.issue(user, scopes=["jade-scope"], user=user)


def test_deleting_a_group_names_what_it_owns_and_hides_and_opens_nothing(ruby, admin_client):
    catalogue.publish("docs://only", access=catalogue.only("readers"))
    catalogue.publish("docs://also", access=catalogue.only("readers", "ruby"))
    owner, readers = (Group.objects.get(name=name) for name in ("ruby", "readers"))
    refused = admin_client.post(f"/admin/auth/group/{owner.pk}/delete/", {"post": "yes"}).text
    assert all(f"ruby-{x}" in refused for x in ("page", "area", "collection", "server", "source"))
    with pytest.raises(ProtectedError):
        owner.delete()
    selection = {"action": "delete_selected", "_selected_action": readers.pk}
    page = admin_client.post("/admin/auth/group/", selection).text
    hidden, narrowed = page.split('id="group-hidden"')[1].split('id="group-narrowed"')
    assert "docs://only" in hidden
    assert "docs://also" in narrowed
    admin_client.post("/admin/auth/group/", selection | {"post": "yes"})
    assert Entry.objects.get(address="docs://only").access.is_closed


def test_who_sees_what_explains_data_sources(ruby, jade):
    def verdicts(**query):
        query["user"] = ruby.member.user.username
        page = ruby.member.admin.get(f"{ROOT}resource/who-sees-what/", query)
        return {source.slug: reason and str(reason) for source, reason in page.context["sources"]}

    assert verdicts() == {"ruby-source": "It is a draft."}
    datasources.publish([ruby.source], user=SYSTEM)
    assert verdicts(show="seen") == {"ruby-source": None}
    assert verdicts(show="hidden") == {}
    assert "no template" in verdicts(collection="ruby-collection")["ruby-source"]
    datasources.restrict([ruby.source], {"scopes": ["pay"]}, user=SYSTEM)
    assert verdicts() == {"ruby-source": "It needs a token with the scopes: pay."}
