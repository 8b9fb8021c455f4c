"""What becomes of a function's restrictions when its code changes, or a group's name."""

from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import Group

from mcp_resources import prompt, resource, tool
from mcp_resources.actions.entries import publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.handlers.decorators import resources
from mcp_resources.models import DeclaredAccess, DeclaredGroup, Entry
from mcp_resources.schemas.access import AccessSpec
from mcp_resources.testing import Client
from mcp_resources.types.function import definition_of
from tests.support.catalogue import only, publish, retire, user
from tests.support.declarations import migrate

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("declarations")]

PAY = "hr://pay{?name,year}"


def pay(name="", year="", month="", who=""):
    return "pay"


def salary(name="", year=""):
    return "pay"


def news():
    return "news"


def deploy(functions=None, **options):
    """Start the site with these functions by address, and migrate."""
    resources.registered.clear()
    for address, code in (functions or {PAY: pay}).items():
        resource(address, **options)(code)
    migrate(1)


def restrict(access, address=PAY):
    for name in access.get("groups", ()):
        Group.objects.get_or_create(name=name)
    tags_and_access.restrict([Entry.objects.get(address=address)], access, user=SYSTEM)


def rule(address=PAY):
    spec = AccessSpec.of(Entry.objects.get(address=address))
    return spec.groups if spec.visibility == "groups" else spec.visibility, spec.scopes


def readers(uri):
    accounts = user("clerk", groups=["hr"]), user("other")
    return [each.username for each in accounts if Client(each).finds(uri)]


def upgrade():
    """Leave what release 0.1.0 stored, and run the migration's step over it."""
    DeclaredAccess.objects.all().delete()
    DeclaredGroup.objects.all().delete()
    import_module("mcp_resources.migrations.0005_declarations").recover_rules(apps, None)


@pytest.mark.parametrize(
    ("address", "code", "uri"),
    [
        ("hr://pay{?name}", pay, "hr://pay?name=a"),
        ("hr://pay{?name,year,month}", pay, "hr://pay?name=a"),
        ("hr://pay{?who,year}", pay, "hr://pay?who=a"),
        ("hr://pay/{name}", pay, "hr://pay/a"),
        ("hr://pay", pay, "hr://pay"),
        ("people://wages{?name,year}", pay, "people://wages?name=a"),
        (PAY, salary, "hr://pay?name=a"),
        ("hr://pay{?name}", salary, "hr://pay?name=a"),
    ],
)
def test_a_restriction_follows_its_function(address, code, uri):
    deploy(tags=["people"])
    restrict(only("hr"))
    before = Entry.objects.get()
    upgrade()
    deploy({address: code})
    assert Entry.objects.get(address=address, tags__name="people") == Entry.objects.get() == before
    assert readers(uri) == ["clerk"]
    clerk = Client(user("clerk"))
    assert [*clerk.templates(), *clerk.resources()] == [address]


def test_a_running_server_follows_a_move(dial):
    deploy()
    client = dial()
    assert client.finds("hr://pay?name=a")
    deploy({"hr://wages": pay})
    assert (client.text("hr://wages"), client.finds("hr://pay?name=a")) == ("pay", False)


def test_a_retired_function_stays_retired_at_its_new_addresses():
    deploy()
    retire(PAY)
    deploy({"hr://wages{?name,year}": pay, "hr://wages/{name}": pay})
    assert [entry.status for entry in Entry.objects.all()] == ["retired"] * 2
    assert all("wages" in entry.live.descriptor for entry in Entry.objects.all())


def test_a_function_that_is_split_or_swapped_takes_its_restriction_along():
    deploy({PAY: pay, "hr://news": news})
    restrict(only("hr"))
    deploy({"hr://news": pay, "hr://a": pay, "hr://b": pay})
    assert [readers(uri) for uri in ("hr://news", "hr://a", "hr://b")] == [["clerk"]] * 3


def test_an_unrelated_function_inherits_nothing():
    deploy({PAY: pay, "hr://open": pay})
    restrict(only("hr"))
    deploy({"hr://open": pay, "hr://news": news})
    assert readers("hr://news") == readers("hr://open") == ["clerk", "other"]


@pytest.mark.parametrize("address", ["hr://people/{name}", "hr://staff/{name}{?year}"])
@pytest.mark.parametrize("hide", [retire, lambda uri: restrict(only("hr"), uri)])
def test_a_move_that_would_uncover_a_hidden_uri_waits_for_an_operator(address, hide, capsys):
    deploy({"hr://staff/{name}": pay})
    publish("hr://staff/ceo")
    hide("hr://staff/ceo")
    deploy({address: pay})
    assert "these entries hide: hr://staff/ceo." in capsys.readouterr().out
    assert "other" not in readers("hr://people/ceo") + readers("hr://staff/ceo?year=1")
    publishing.publish([Entry.objects.get(address=address)], user=SYSTEM)
    deploy({address: pay})
    assert Entry.objects.get(address=address).status == "published"


def test_a_second_address_of_a_function_is_as_restricted_as_the_first():
    deploy()
    restrict(only("hr"))
    deploy({PAY: pay, "hr://v2": pay})
    assert readers("hr://v2") == ["clerk"]
    deploy({"hr://v2": pay})
    assert readers("hr://v2") == ["clerk"]


@pytest.mark.parametrize("code", [pay, salary])
def test_a_function_at_a_new_address_gets_no_more_than_its_code_allows(code):
    deploy(access={"groups": ["hr"]})
    restrict({"visibility": "public"})
    deploy({"hr://pay{?name}": code}, access={"groups": ["hr"]})
    assert rule("hr://pay{?name}") == (["hr"], [])


def test_the_open_twin_that_the_first_release_made_is_restricted_once(capsys):
    deploy()
    restrict(only("hr"))
    twin = "hr://pay{?name}"
    resources.registered.clear()
    resource(twin)(pay)
    (declared,) = resources.registered.values()
    publish(twin, **definition_of(declared).to_json())
    upgrade()
    deploy({twin: pay})
    assert rule(twin) == (["hr"], [])
    assert f"Retire and delete {PAY}" in capsys.readouterr().out
    restrict({}, twin)
    deploy({twin: pay})
    assert rule(twin) == ("authenticated", [])


@pytest.mark.parametrize("is_upgraded", [False, True])
@pytest.mark.parametrize(
    ("old", "operators", "new", "expected"),
    [
        ("public", None, "authenticated", ("authenticated", [])),
        ("authenticated", None, only("hr"), (["hr"], [])),
        (only("hr", "it"), None, only("hr", "new"), (["hr"], [])),
        ("authenticated", None, {"scopes": ["pay"]}, ("authenticated", ["pay"])),
        (only("hr", scopes=["pay"]), None, "public", (["hr"], ["pay"])),
        ("authenticated", only("hr"), {"scopes": ["pay"]}, (["hr"], ["pay"])),
        ("authenticated", only("hr"), only("it"), ([], [])),
        (only("hr", "it"), {}, only("hr"), (["hr"], [])),
        (only("hr"), {}, only("hr", "it"), ("authenticated", [])),
        (only("a", "b", scopes=["c"]), {}, only("a", "b", scopes=["c"]), ("authenticated", [])),
        ("authenticated", {"visibility": "public"}, "authenticated", ("public", [])),
    ],
)
def test_code_narrows_access_and_never_widens_it(old, operators, new, expected, is_upgraded):
    deploy(access=old)
    if operators is not None:
        restrict(operators)
    if is_upgraded:
        upgrade()
    deploy(access=new)
    assert rule() == expected


def test_an_operators_later_choice_survives_migrate(capsys):
    deploy()
    deploy(scopes=["pay"])
    assert f"Restricted {PAY} (authenticated; scopes: pay)." in capsys.readouterr().out
    restrict({})
    deploy(scopes=["pay"], title="Pay")
    assert rule() == ("authenticated", [])


def test_a_renamed_group_keeps_its_functions_and_its_old_name_gives_nothing():
    access = {"groups": ["hr"]}
    tool(access=access)(news)
    prompt(access=access)(news)
    deploy(access=access)
    clerk = user("clerk", groups=["hr"])
    Group.objects.update(name="people")
    stranger = user("stranger", groups=["hr"])
    deploy({PAY: pay, "hr://news": news}, access=access, title="Changed")
    for account, sees in ((clerk, True), (stranger, False)):
        client = Client(account)
        lists = (client.request(f"{kind}/list")[kind] for kind in ("tools", "prompts"))
        assert [any(each["name"] == "news" for each in found) for found in lists] == [sees] * 2
        assert client.finds("hr://pay") == client.finds("hr://news") == sees


def test_the_code_can_catch_up_with_a_renamed_group_and_use_its_old_name_again():
    deploy(access={"groups": ["hr"]})
    Group.objects.update(name="people")
    deploy(access={"groups": ["people"]})
    assert rule() == (["people"], [])
    deploy({"hr://news": news}, access={"groups": ["hr"]})
    assert rule("hr://news") == (["hr"], [])
