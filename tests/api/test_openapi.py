"""The OpenAPI schema, and the page that shows it."""

import jsonschema
from django.core.files.base import ContentFile
from django.test.utils import override_script_prefix
from django.utils import timezone
from playwright.sync_api import expect

from mcp_resources.models import Audit, SkippedFile
from tests.support import catalogue


def test_replies_have_the_shapes_that_the_schema_gives(api):
    catalogue.publish("a://1", tags=["x"], access=catalogue.only("hr"), cache={"ttlMs": 1})
    catalogue.draft("a://1", type="upload", config={"blob": "aGk="}, annotations={"priority": 1})
    catalogue.publish("a://{x}", icons=[{"src": "https://example.com/a.png"}])
    api("POST", "collections/", {"slug": "c"}, 201)
    api("POST", "connections/", {"name": "c", "scheme": "https", "host": "a.example"}, 201)
    source = api("POST", "datasources/", {"slug": "s"}, 201)
    api.client.post(
        f"/api/mcp/datasources/{source['id']}/documents/", {"files": ContentFile(b"a", "a.txt")}
    )
    SkippedFile.objects.create(source_id=source["id"], name="a.mov", reason="It is a film.")
    Audit.objects.create(at=timezone.now(), last_at=timezone.now(), action="read", outcome="ok")
    schema = api("GET", "schema/")
    for path, operations in schema["paths"].items():
        if "get" in operations:
            listing, has_id, _ = path.partition("{id}")
            id = api("GET", listing)["results"][0]["id"] if has_id else None
            reply = api("GET", path.format(id=id, number=1))
            assert reply.get("results", reply), path
            content = operations["get"]["responses"]["200"]["content"]
            described = content["application/json"]["schema"] | {"components": schema["components"]}
            jsonschema.Draft202012Validator(described).validate(reply)


def test_the_schema_follows_the_sites_script_prefix(client):
    with override_script_prefix("/shop/"):
        assert client.get("/api/mcp/schema/").json()["servers"] == [{"url": "/shop"}]


def test_the_page_calls_the_api_and_loads_nothing_from_other_hosts(page, server, configure):
    configure(AUTHENTICATION_CLASSES=["rest_framework.authentication.SessionAuthentication"])
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto("/api/mcp/")
    operation = page.locator("#operations-Tickets-tickets_create")
    operation.click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"ticket"')
    assert all(url.startswith((server.url, "data:", "blob:")) for url in urls)
