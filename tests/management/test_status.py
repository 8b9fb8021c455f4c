"""``manage.py mcp_status``."""

import io
import re

from django.core.management import call_command

from mcp_resources import prompt, resource, tool
from mcp_resources.handlers.decorators import resources
from tests.support.catalogue import draft, publish
from tests.support.declarations import migrate


def test_it_prints_what_is_registered_what_is_live_and_the_stores(db, declarations, configure):
    def code(): ...

    publish("shop://taken")
    draft("docs://{name}")
    for name in ("live", "gone", "taken"):
        resource(f"shop://{name}")(code)
    migrate()
    del resources.registered["shop://gone"]
    resource("shop://new")(code)
    tool(name="refund", scopes=["pay"])(code)
    prompt(name="review", access={"groups": ["hr"]})(code)
    configure(UPLOAD_STORAGE="default")

    call_command("mcp_status", stdout=(output := io.StringIO()))
    lines = re.sub(r"tests\S+code", "", output.getvalue()).splitlines()
    assert {" ".join(line.split()) for line in lines} >= {
        "uploads storage default",
        "idempotency mcp_resources.server.tools.idempotency_store.DatabaseStore",
        "text mcp_resources.types.stored.TextHandler",
        "refund (authenticated; scopes: pay)",
        "review (groups: hr)",
        "shop://live (published)",
        "shop://taken (not served: an entry of the type text has the address)",
        "shop://new (no entry: run migrate)",
        "resources 0 draft, 3 published, 0 retired",
        "templates 1 draft, 0 published, 0 retired",
        "shop://gone function",
    }
