"""The ``list_resources`` tool."""

from typing import Annotated, Any, NotRequired

from django.utils.text import Truncator
from pydantic import Field
from typing_extensions import TypedDict

from mcp_resources.catalogue import listing
from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.handlers.content import ToolResult
from mcp_resources.protocol import cursors
from mcp_resources.protocol.errors import RpcError
from mcp_resources.protocol.templates import Template, variable_names
from mcp_resources.server.clients.base import Request
from mcp_resources.server.tools.built_in import results
from mcp_resources.server.tools.methods import built_in

_LIST = "list_resources"
_DESCRIPTION_CHARACTERS = 500
# The least that an item takes, which bounds the number of items on a page.
_ITEM_CHARACTERS = 100


class Described(TypedDict):
    name: str
    title: NotRequired[str]
    description: NotRequired[str]
    mimeType: NotRequired[str]
    tags: NotRequired[list[str]]


class Resource(Described):
    uri: str


class Variable(TypedDict):
    name: str
    required: bool


class ResourceTemplate(Described):
    uriTemplate: str
    variables: list[Variable]


class Page(TypedDict):
    templates: list[ResourceTemplate]
    resources: list[Resource]
    nextCursor: NotRequired[str]
    incomplete: NotRequired[Annotated[list[str], Field(description="What this list lacks.")]]


@built_in(title="List the catalogue", output_schema=Page)
async def list_resources(
    request: Request,
    tag: Annotated[str | None, Field(description="List only what has this tag.")] = None,
    cursor: Annotated[str | None, Field(description="The last page's nextCursor.")] = None,
) -> ToolResult:
    """List the resource templates and the resources, a page at a time.

    Read one by passing its uri to fetch, or its uriTemplate with the variables filled in.
    """
    try:
        after = cursors.decode(_LIST, cursor)
    except RpcError as error:
        raise InvalidParams(error.message) from None
    runtime, sections = request.runtime, listing.TEMPLATES + listing.RESOURCES
    templates = listing.held_templates(request.view(), sections, tag)
    listings = runtime.children.listings(templates, request)
    if not isinstance(listings, list):
        listings = await listings
    most = runtime.settings.MAX_TOOL_CHARACTERS // _ITEM_CHARACTERS + 1
    found = listing.Page(sections, most, tag)
    found.fill(request.view(), listings, after)
    await found.fill_by_key(runtime.reader, request.view, request)
    items = [_summary(row) for row in found.rows[:most]]

    def build(count: int) -> ToolResult:
        page: dict[str, Any] = {
            "templates": [item for item in items[:count] if "uriTemplate" in item],
            "resources": [item for item in items[:count] if "uri" in item],
        }
        if count < len(found.rows):
            page["nextCursor"] = cursors.encode(_LIST, found.position(count))
        if found.gaps:
            page["incomplete"] = [f"{template} {gap}." for template, gap in found.gaps.items()]
        return ToolResult(structured=page, meta=found.meta())

    return results.fit(len(items), build)


def _summary(row: listing.Row) -> dict[str, Any]:
    """What a model needs to know of a resource or a template."""
    descriptor = row.descriptor()
    wanted = ("uri", "uriTemplate", "name", "title", "description", "mimeType")
    item = {key: descriptor[key] for key in wanted if descriptor.get(key) is not None}
    if len(item.get("description", "")) > _DESCRIPTION_CHARACTERS:
        item["description"] = Truncator(item["description"]).chars(_DESCRIPTION_CHARACTERS)
    if row.entry.tags:
        item["tags"] = sorted(row.entry.tags)
    if template := item.get("uriTemplate"):
        item["variables"] = _variables(template)
    return item


def _variables(template: str) -> list[Variable]:
    names = variable_names(template)
    try:
        required = set(Template(template).required)
    except ValueError:  # A mounted server's template may use what ours cannot.
        required = set(names)
    return [Variable(name=name, required=name in required) for name in names]
