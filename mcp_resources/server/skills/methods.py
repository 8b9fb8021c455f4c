"""``skills/list``, ``skills/get`` and ``resources/directory/read``."""

import heapq
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import orjson

from mcp_resources.catalogue import skills
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import View
from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.handlers.skills import Skill
from mcp_resources.protocol import cursors, uris
from mcp_resources.server import params, registry
from mcp_resources.server.clients.base import Later, Request, Result
from mcp_resources.server.methods.discovery import PRIVATE
from mcp_resources.server.skills import directories

# A skill is never split, so a page of large ones ends early, at about 2 MB.
MAX_FILES_PER_PAGE = 10_000

extension = registry.Extension("io.modelcontextprotocol/skills", {"directoryRead": True})

Sources = list[tuple[LiveEntry, skills.Skills]]


@extension.method("skills/list")
def list_skills(request: Request) -> Result | Later:
    """One page of the skills of which the caller may read every file, in order of URI."""
    after = cursors.decode("skills", request.params.get("cursor"))
    return request.runtime.pages.get(_key(request.view(), after)) or _page(request, after)


@extension.method("skills/get")
async def get_skill(request: Request) -> Result:
    """The skill whose ``SKILL.md`` is at a URI. A hidden one is as unknown as a missing one."""
    uri = uris.normalise(params.uri(request, request.params.get("uri")))
    view, sources = await _sources(request, lambda prefix: uri.startswith(prefix))
    for entry, held in sources:
        if uri in held.by_uri and skills.is_whole(view, entry, held.by_uri[uri]):
            return {"skill": _describe(held.by_uri[uri]), **PRIVATE}
    raise InvalidParams(f"There is no skill at {uri}. Give the URI of a SKILL.md.")


@extension.method("resources/directory/read")
async def read_directory(request: Request) -> Result:
    """One page of the files and folders that are directly in a folder of an entry with skills."""
    uri = uris.normalise(params.uri(request, request.params.get("uri")))
    after = cursors.decode(uri, request.params.get("cursor"))
    start, runtime = f"{uri}/", request.runtime
    _view, sources = await _sources(
        request, lambda prefix: start.startswith(prefix) or prefix.startswith(start)
    )
    listings = runtime.children.listings([e for e, held in sources if held.by_uri], request)
    directory = directories.Directory(
        start, listings if isinstance(listings, list) else await listings, request.view()
    )
    if uri.endswith("/") or not directory.exists():
        raise InvalidParams(f'There is no directory at {uri}. Its URI has no "/" at the end.')
    size = runtime.settings.PAGE_SIZE
    rows = list(islice(directory.children(after), size + 1))
    result: dict[str, Any] = {"resources": [descriptor for _place, descriptor in rows[:size]]}
    if len(rows) > size:
        result["nextCursor"] = cursors.encode(uri, rows[size - 1][0])
    return result | PRIVATE


async def _sources(request: Request, wanted: Callable[[str], bool]) -> tuple[View, Sources]:
    """The caller's view, and the skills of its entries whose URIs' prefix is wanted."""
    loaded: dict[int, skills.Skills] = {}
    # Each wait may bring a publish, so look again until there was nothing to wait for.
    while True:
        view = request.view()
        entries = [
            entry
            for entry in view.listers()
            if skills.may_serve(entry) and entry.template and wanted(entry.template.prefix)
        ]
        if not (missing := [entry for entry in entries if entry.version_id not in loaded]):
            return view, [(entry, loaded[entry.version_id]) for entry in entries]
        for entry in missing:
            loaded[entry.version_id] = await skills.load(request.runtime.reader, entry, request)


async def _page(request: Request, after: str) -> Result:
    view, sources = await _sources(request, lambda prefix: True)
    runs = (_following(view, entry, held, after) for entry, held in sources)
    page: list[dict[str, Any]] = []
    result: dict[str, Any] = {"skills": page, **PRIVATE}
    files = 0
    for skill in heapq.merge(*runs, key=lambda skill: skill.uri):
        if len(page) == request.runtime.settings.PAGE_SIZE or files >= MAX_FILES_PER_PAGE:
            result["nextCursor"] = cursors.encode("skills", page[-1]["uri"])
            break
        page.append(_describe(skill))
        files += len(skill.files)
    encoded = orjson.dumps(result)[1:-1]
    request.runtime.pages.put(_key(view, after), encoded, len(encoded) + len(after) + 500)
    return encoded


def _following(view: View, entry: LiveEntry, held: skills.Skills, after: str) -> Iterator[Skill]:
    later = (skill for uri, skill in held.by_uri.items() if uri > after)
    return (skill for skill in later if skills.is_whole(view, entry, skill))


def _key(view: View, after: str) -> tuple[Any, ...]:
    return "skills", view.audience, after


def _describe(skill: Skill) -> dict[str, Any]:
    resources = [
        {"uri": file.uri, "digest": f"sha256:{file.sha256}", "size": file.size}
        for file in skill.files
    ]
    return {"uri": skill.uri, "frontmatter": skill.front_matter, "resources": resources}
