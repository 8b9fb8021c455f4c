"""Find the Agent Skills in a bundle, and check each against the specification."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from django.utils.translation import gettext as _

from mcp_resources.core import conf
from mcp_resources.handlers.skills import SKILL_FILE, Skill, SkillFile
from mcp_resources.types.bundle import skill_front_matter
from mcp_resources.types.bundle.tree import Tree

# The limits of the skills extension, and of the Agent Skills format.
MAX_FILES = 512
MAX_BYTES = 16 * conf.MIB
MAX_NAME = 64
MAX_DESCRIPTION = 1024

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


class Survey(NamedTuple):
    """The valid skills and the faults of the others, each by the path of its ``SKILL.md``."""

    skills: dict[str, Skill]
    faults: dict[str, str]


def survey(tree: Tree, prefix: str) -> Survey:
    """The skills in a tree whose URIs start with this prefix. It reads each ``SKILL.md``."""
    found = Survey({}, {})
    files: defaultdict[str, list[SkillFile]] = defaultdict(list)
    for path, member in tree.members.items():
        owners = list(tree.skills_above(path))
        for owner in owners:
            files[owner].append(SkillFile(prefix + quote(path), member.sha256, member.size))
        if not owners and path.rpartition("/")[2].lower() == SKILL_FILE.lower():
            found.faults[path] = _("Hosts look for SKILL.md, in this letter case. Rename it.")
    for path, data in tree.files.read_many(files):
        try:
            skill = Skill(prefix + quote(path), skill_front_matter.parse(data), files[path])
            _check_fields(skill.front_matter, skill.uri.removesuffix(f"/{SKILL_FILE}"))
            _check_files(skill)
            found.skills[path] = skill
        except ValueError as error:
            found.faults[path] = str(error)
    return found


def skill_name(folder_uri: str) -> str:
    """The name that the skill in a folder must have: the last segment of the folder's URI."""
    return folder_uri.rpartition("/")[2]


def _check_fields(fields: Mapping[str, Any], folder_uri: str) -> None:
    for field, limit in (("name", MAX_NAME), ("description", MAX_DESCRIPTION)):
        value = fields.get(field)
        if not isinstance(value, str) or not value.strip():
            raise ValueError(_('The front matter needs a "%s", as text.') % field)
        if len(value) > limit:
            message = _("The %(field)s has %(length)d characters, and the limit is %(limit)d.")
            raise ValueError(message % {"field": field, "length": len(value), "limit": limit})
    name = fields["name"]
    if not _NAME.fullmatch(name):
        message = _('The name "%s" must be lower-case letters and digits, with single hyphens.')
        raise ValueError(message % name)
    if name != skill_name(folder_uri):
        raise ValueError(_('The name is "%s", so it must be in a folder of that name.') % name)


def _check_files(skill: Skill) -> None:
    if len(skill.files) > MAX_FILES:
        message = _("The skill has %(count)d files, and hosts need accept only %(limit)d.")
        raise ValueError(message % {"count": len(skill.files), "limit": MAX_FILES})
    if sum(file.size for file in skill.files) > MAX_BYTES:
        raise ValueError(_("The skill is larger than the 16 MiB that hosts need accept."))
    longest = max((file.uri for file in skill.files), key=len)
    if len(longest) > conf.current().MAX_URI_BYTES:
        raise ValueError(_("The URI that starts %s is longer than MAX_URI_BYTES.") % longest[:100])
