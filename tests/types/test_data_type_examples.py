"""The examples in docs/data-types.md are run."""

import json
import re

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.testing import Client, publish
from tests.support import catalogue, databases
from tests.support.servers import ROOT
from tests.support.shop.models import Order, own_orders
from tests.support.upstreams import upstream_server
from tests.support.web import Reply, web_server

PAGE = (ROOT / "docs" / "data-types.md").read_text(encoding="utf-8")
CITIES = "CREATE TABLE city (name, people); INSERT INTO city VALUES ('Oslo', 700), ('Å', 1);"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_each_example_entry_can_be_published_and_read(db, configure):
    exec(blocks("python")[0], settings := {})
    models = settings["MCP_RESOURCES"]["MODELS"]
    models["shop.Order"]["rows"] = own_orders
    configure(MODELS=models, SQL_DATABASES=["warehouse"], PRIVATE_HOSTS=["127.0.0.1"])
    Order.objects.create(number="A1", total=10, tenant="north")
    with (
        databases.sqlite_database(CITIES) as warehouse,
        databases.alias("warehouse", warehouse),
        web_server({"/issues/7.json?lang=no": Reply(b"seven")}) as web,
        upstream_server() as upstream,
    ):
        for name, port, path in (("tracker", web.port, ""), ("wiki", upstream.port, "/mcp")):
            address = {"scheme": "http", "host": "127.0.0.1", "port": port, "path": path}
            connections.save({"name": name, **address}, user=SYSTEM)
        for entry in map(json.loads, blocks("json")):
            if "type" in entry:
                publish(entry.pop("uriTemplate"), entry.pop("type"), entry.pop("config"), **entry)
        client = Client(catalogue.user("north"))
        assert json.loads(client.read("shop://orders/A1"))["total"] == "10.00"
        assert client.read("reports://cities/100") == "name,people\r\nOslo,700\r\n"
        assert client.read("tracker://issues/7?lang=no") == "seven"
        assert client.read("wiki://docs://guide") == "# Guide"
