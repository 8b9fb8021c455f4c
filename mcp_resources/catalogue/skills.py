"""The Agent Skills that entries serve, and which of them a caller gets."""

from collections.abc import Iterable

import orjson

from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import OVERHEAD, Reader
from mcp_resources.catalogue.visibility import View, template_resource
from mcp_resources.handlers.context import Call
from mcp_resources.handlers.skills import SKILL_FILE, Skill

# About what a file's URI and digest take in memory.
_BYTES_PER_FILE = 300


class Skills:
    """The skills of one version of an entry."""

    def __init__(self, skills: Iterable[Skill]) -> None:
        self.by_uri = {skill.uri: skill for skill in sorted(skills, key=lambda skill: skill.uri)}
        self.size = OVERHEAD + sum(
            len(orjson.dumps(skill.front_matter)) + _BYTES_PER_FILE * len(skill.files)
            for skill in self.by_uri.values()
        )

    def around(self, uri: str) -> Skill | None:
        """The innermost skill that a file belongs to."""
        while "/" in uri:
            uri = uri.rpartition("/")[0]
            if (skill := self.by_uri.get(f"{uri}/{SKILL_FILE}")) is not None:
                return skill
        return None


def may_serve(entry: LiveEntry) -> bool:
    """Whether an entry is a published template of a type that can have skills."""
    return bool(entry.template and entry.handler and entry.handler.implements("skills"))


async def load(reader: Reader, entry: LiveEntry, call: Call) -> Skills:
    """The skills of an entry's live version. Raises ``ReadError``."""
    cache = reader.budget.cache(Skills)
    if (skills := cache.get(entry.version_id)) is None:
        ctx = await reader.context(template_resource(entry), call)
        skills = await reader.hook(ctx, "skills", Skills)
        cache.put(entry.version_id, skills, skills.size)
    return skills


def is_whole(view: View, entry: LiveEntry, skill: Skill) -> bool:
    """Whether each of a skill's files would reach this caller from the version that lists it.

    A more specific entry may hide a file, or serve other bytes than its digest promises.
    """
    served = (view.find(file.uri) for file in skill.files)
    return all(each and each.version_id == entry.version_id for each in served)
