"""``@resource``, and the entries that ``migrate`` makes of it."""

import enum
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.management import call_command
from pydantic import BaseModel, Field

from mcp_resources import Child, ReadContext, resource
from mcp_resources.actions.entries import drafts, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.handlers.decorators import resources
from mcp_resources.handlers.definition import stored_json
from mcp_resources.models import Entry
from mcp_resources.testing import Client, HandlerContract, McpError
from mcp_resources.types.function import definition_of
from tests.support.catalogue import only, publish, retire, user
from tests.support.declarations import migrate

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("declarations")]


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 12


@pytest.fixture
def reader():
    return Client(user())


def deploy(address="shop://orders/{number}", code=lambda number: f"order {number}", **options):
    """Start the site with this function alone, and migrate."""
    resources.registered.clear()
    resource(address, name="order", **options)(code)
    migrate()
    return Entry.objects.get(address_key=Entry.key_of(address))


class TestContract(HandlerContract):
    type = "function"
    address = "shop://orders/{number}"
    contents = {"shop://orders/7": {"number": 7}}
    missing = ["shop://orders/8"]
    listed = ["shop://orders/7"]
    completions = {("number", ""): ["7"]}
    bad_configs = [{"name": "os.system"}]

    @pytest.fixture(autouse=True)
    def _function(self, declarations):
        @resource(self.address, list=lambda: [{"number": 7}], complete={"number": [7]})
        def order(number: int):
            return {"number": 7} if number == 7 else None

        self.fields = definition_of(resources.registered["shop://orders/{_}"]).to_json()
        self.config = self.fields.pop("config")
        del self.fields["type"]


def test_migrate_publishes_each_function_once(reader, capsys):
    @resource("shop://hours", title="Hours", tags=["shop"], mime_type="text/markdown")
    def hours():
        """When we are open."""
        return "9 to 5"

    migrate(1)
    migrate(1)
    assert capsys.readouterr().out.count("Published shop://hours.") == 1
    assert reader.resources()["shop://hours"] == {
        "uri": "shop://hours",
        "name": "hours",
        "title": "Hours",
        "description": "When we are open.",
        "mimeType": "text/markdown",
        "_meta": {"catalogue": {"tags": ["shop"], "version": "1"}},
    }
    assert reader.read("shop://hours") == hours() == "9 to 5"
    assert not Client().finds("shop://hours")


def test_variables_arrive_typed_and_a_missing_one_has_its_default(reader):
    @resource("shop://sales/{day}/{size}{?limit,paid}")
    async def sales(day: date, size: Size, context: ReadContext, limit: int = 5, paid: bool = True):
        return repr((day, size, limit, paid, context.user.username))

    migrate()
    day, base = date(2025, 1, 12), "shop://sales/2025-01-12/12"
    assert reader.read(base) == repr((day, Size.LARGE, 5, True, "reader"))
    assert reader.read(f"{base}?paid=false&limit=2") == repr((day, Size.LARGE, 2, False, "reader"))


@pytest.mark.parametrize(
    ("hint", "good", "bad"),
    [
        (int, "7", ["007", "+7", "7.0", "%207", "0_7", "seven"]),
        (Annotated[int, Field(gt=0)], "7", ["0", "-7"]),
        (float, "7", ["7.0", "7e0", "nan", "inf"]),
        (Decimal, "1.5", ["1.50", "01.5", "1e999999999"]),
        (bool, "true", ["True", "1", "yes"]),
        (Size, "1", ["01", "SMALL", "2"]),
        (Literal[7, "all"], "7", ["07", "8"]),
        (date, "1970-01-02", ["86400", "1970-01-02T00:00:00"]),
        (UUID, str(UUID(int=255)), [UUID(int=255).hex, str(UUID(int=255)).upper()]),
    ],
)
def test_no_other_spelling_gets_round_an_entry_that_hides_a_value(reader, hint, good, bad):
    def order(number: hint):
        return "secret"

    deploy(code=order)
    assert reader.read(f"shop://orders/{good}") == "secret"
    publish(f"shop://orders/{good}", access=only("managers"))
    assert not reader.finds(f"shop://orders/{good}")
    for spelling in bad:
        with pytest.raises(McpError, match=r"^number.*\(-32602\)$"):
            reader.read(f"shop://orders/{spelling}")


def test_each_item_of_an_exploded_variable_has_one_spelling(reader):
    def orders(numbers: list[int]):
        return numbers

    deploy("shop://orders{/numbers*}", orders)
    assert reader.read("shop://orders/1/2") == "[1,2]"
    with pytest.raises(McpError, match='write "2", not "02"'):
        reader.read("shop://orders/1/02")


def test_literals_and_enums_complete_unaided_and_the_rest_as_told(reader):
    async def teams(typed, ctx):
        return [f"{ctx.params['kind']}-{typed}"]

    names = Group.objects.values_list("name", flat=True)

    @resource("a://{kind}/{size}/{group}/{team}/{free}", complete={"group": names, "team": teams})
    def everything(kind: Literal["Open", "shut"], size: Size | None, group, team, free): ...

    migrate()
    template = "a://{kind}/{size}/{group}/{team}/{free}"
    assert reader.complete(template, "kind", "o") == ["Open"]
    assert reader.complete(template, "size", "1") == ["1", "12"]
    assert reader.complete(template, "team", "x", kind="shut") == ["shut-x"]
    assert reader.complete(template, "free") == reader.complete(template, "group") == []
    Group.objects.create(name="hr")
    assert reader.complete(template, "group") == ["hr"]


def test_only_a_function_with_a_lister_has_children(reader):
    async def sizes(ctx):
        yield {"size": Size.LARGE}
        yield Child(ctx.expand(size=Size.SMALL), "Small")

    @resource("a://{size}", list=sizes)
    def listed(size: Size):
        return size.name

    resource("b://{size}")(listed)
    migrate()
    assert {uri: each["name"] for uri, each in reader.resources().items()} == {
        "a://1": "Small",
        "a://12": "12",
    }
    assert reader.read("a://12") == "LARGE"


def test_taking_ctx_is_all_that_it_takes_to_ask():
    class Pin(BaseModel):
        pin: int

    deploy("shop://safe", lambda ctx: ctx.ask("pin", "Your PIN?", Pin))
    client = Client(user(), answer=lambda question: {"action": "accept", "content": {"pin": 4}})
    assert client.read("shop://safe") == '{"pin":4}'


@pytest.mark.parametrize("is_async", [False, True])
def test_a_caller_cannot_subscribe_to_what_the_function_hides_from_it(dial, is_async):
    def own(name, ctx):
        return "mine" if name == ctx.principal.username else None

    async def own_async(name, ctx):
        return own(name, ctx)

    deploy("people://{name}", own_async if is_async else own)
    assert dial().subscribe("people://reader", "people://other") == ["people://reader"]


def test_only_a_shared_function_can_be_cached_publicly():
    for shared, scope in ((False, "private"), (True, "public")):
        cache = {"ttlMs": 500, "scope": "public"}
        deploy(access="public", cache=cache, shared=shared)
        result = Client().request("resources/read", uri="shop://orders/1")
        assert (result["ttlMs"], result["cacheScope"]) == (500, scope)


def test_the_code_owns_the_definition_and_operators_the_tags_and_access(reader):
    entry = deploy(title="Old", tags=["sales"], access={"groups": ["sales"]})
    assert reader.templates() == {}
    tags_and_access.tag([entry], add=["mine"], remove=["sales"], user=SYSTEM)
    tags_and_access.restrict([entry], {"visibility": "authenticated"}, user=SYSTEM)

    deploy(title="New", tags=["sales"], access="public")
    (descriptor,) = reader.templates().values()
    assert descriptor["title"] == "New"
    assert descriptor["_meta"]["catalogue"] == {"tags": ["mine"], "version": "2"}
    assert Client().templates() == {}


def test_a_retired_entry_stays_retired_and_comes_back_as_the_code_has_it(reader):
    deploy(title="Old")
    retire("shop://orders/{number}")
    entry = deploy(title="New")
    assert reader.templates() == {}
    with pytest.raises(ValidationError, match="next migrate would publish it again"):
        drafts.delete([entry], user=SYSTEM)
    publishing.publish([entry], user=SYSTEM)
    assert reader.templates()["shop://orders/{number}"]["title"] == "New"


def test_a_renamed_variable_keeps_its_entry(reader):
    before = deploy()
    after = deploy("shop://orders/{id}", lambda id: f"id {id}")
    assert after.pk == before.pk
    assert list(reader.templates()) == ["shop://orders/{id}"]
    assert reader.read("shop://orders/7") == "id 7"


def test_an_entry_whose_function_is_gone_is_left_out_and_can_be_deleted(reader):
    publish("shop://{+rest}")
    entry = deploy()
    resources.registered.clear()
    assert list(reader.templates()) == ["shop://{+rest}"]
    assert not reader.finds("shop://orders/7")
    drafts.delete(publishing.retire([entry], user=SYSTEM), user=SYSTEM)
    assert reader.finds("shop://orders/7")


@pytest.mark.parametrize(
    "change",
    [
        {"title": "Mine"},
        {"config": {"name": "os.system"}},
        {"cache": {"serverTtlMs": 1000}},
        {"type": "text", "config": {"text": "mine"}},
    ],
)
def test_an_operator_cannot_change_the_definition(admin_user, change):
    entry = deploy()
    with pytest.raises(ValidationError, match="code defines this entry"):
        drafts.save(stored_json(entry) | change, entry, user=admin_user)
    drafts.save(stored_json(entry) | {"tags": ["mine"]}, entry, user=admin_user)
    assert [tag.name for tag in entry.tags.all()] == ["mine"]


def test_an_operator_can_neither_move_a_function_nor_roll_it_back(admin_user):
    deploy(title="Old")
    entry = deploy(title="New")
    with pytest.raises(ValidationError, match="no longer serves this address"):
        drafts.save(stored_json(entry) | {"uriTemplate": "open://{number}"}, user=admin_user)
    with pytest.raises(ValidationError, match="code defines this entry"):
        publishing.roll_back(entry, entry.versions.get(number=1), user=admin_user)


def test_an_operators_entry_keeps_its_address(reader, capsys):
    publish("shop://hours", "the operator's")
    resource("shop://hours", name="hours")(lambda: "the code's")
    migrate(1)
    assert "is not served: an entry of another type has the address" in capsys.readouterr().out
    assert reader.read("shop://hours") == "the operator's"


def test_a_bad_definition_fails_migrate_after_the_others_are_published(reader):
    resource("bad://one", name="b" * 256)(lambda: "")
    resource("good://one", name="good")(lambda: "fine")
    with pytest.raises(ImproperlyConfigured, match="<lambda>: name"):
        migrate()
    assert reader.read("good://one") == "fine"


@pytest.mark.django_db(transaction=True)
def test_migrate_works_while_the_tables_are_missing():
    resource("shop://hours", name="hours")(lambda: "9 to 5")
    try:
        call_command("migrate", "mcp_resources", "zero", verbosity=0)
        call_command("migrate", "auth", verbosity=0)
    finally:
        call_command("migrate", verbosity=0)
    assert Entry.objects.get(address="shop://hours").status == "published"
    resources.registered.clear()


@pytest.mark.parametrize(
    ("address", "options", "complaint"),
    [
        ("orders/{number}", {}, "has no scheme"),
        ("a://{id}", {}, "no parameter for the variable id"),
        ("a://{number", {}, "Unclosed expression"),
        ("a://{number:int}", {}, "modifier"),
        ("a://{number}{b}", {}, "adjacent"),
        ("a://{number}/{number}", {}, "more than once"),
        ("a://{number}/a b", {}, "cannot hold ' '"),
        ("a://all", {}, "no variable for the parameter number"),
        ("TAKEN://{number}", {}, "has the address taken://{n} already"),
        ("a://{number}", {"complete": {"id": []}}, "keys among: number"),
        ("a://{number}", {"access": "everyone"}, "access must be"),
        ("a://{number}", {"access": None}, "access must be"),
        ("a://{number}", {"access": {"visibility": "public", "groups": ["a"]}}, "access must be"),
        ("a://{number}", {"scopes": "read"}, "scopes must be a list"),
        ("a://{number}", {"timeout": 0}, "above zero"),
        ("a://{number}", {"mime_type": "json"}, "not a MIME type"),
        ("a://{number}", {"cache": {"ttlMs": -1}}, "cache is not valid. ttlMs"),
        ("a://{number}", {"cache": 60}, "cache is not valid"),
        ("a://{number}", {"acess": "public"}, "no option acess"),
    ],
)
def test_a_mistake_fails_at_start_up(address, options, complaint):
    resource("taken://{n}")(lambda n: "")
    with pytest.raises(ImproperlyConfigured, match=complaint):
        resource(address, **options)(lambda number: "")
