"""An Agent Skill, as a handler's ``skills`` gives it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

SKILL_FILE = "SKILL.md"


class SkillFile(NamedTuple):
    """A file of a skill. A read of its URI must give exactly the bytes with this digest."""

    uri: str
    sha256: str
    size: int


class Skill(NamedTuple):
    """The URI and the front matter of a ``SKILL.md``, and every file in its folder and below."""

    uri: str
    front_matter: Mapping[str, Any]
    files: Sequence[SkillFile]
