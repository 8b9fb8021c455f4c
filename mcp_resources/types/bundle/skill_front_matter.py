"""The front matter of a ``SKILL.md``, as JSON.

A host parses the file again, and refuses the skill unless it gets the same values. So this takes
only what parsers agree on, and types bare values by YAML 1.2, where PyYAML would use 1.1.
"""

import re
from typing import Any

import yaml
from django.utils.translation import gettext as _

MAX_CHARACTERS = 65_000
MAX_DEPTH = 30

_FENCE = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)
_DISPUTED = re.compile("\r[^\n]|[\x85\u2028\u2029\ufeff]")
_WORDS = {"": None, "~": None} | {
    spell(word): value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spell in (str.lower, str.title, str.upper)
}
_INTEGER = re.compile(r"[-+]?\d+|(?P<based>0o[0-7]+|0x[\da-fA-F]+)", re.ASCII)
_FRACTION = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NOT_FINITE = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)
# A host written in JavaScript rounds anything larger.
_LARGEST = 2**53

_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def parse(data: bytes) -> dict[str, Any]:
    """Every field of a file's front matter. Raises ``ValueError`` with the fault."""
    source = _source(data)
    try:
        _check_events(source)
        root = yaml.compose(source, _Loader)
    except yaml.MarkedYAMLError as error:
        where = {"line": error.problem_mark.line + 1 if error.problem_mark else 1}
        message = _("Line %(line)d is not valid YAML: %(problem)s. Its value may need quotes.")
        raise ValueError(message % (where | {"problem": error.problem})) from None
    except yaml.YAMLError:
        raise ValueError(_("The front matter holds a control character.")) from None
    if not isinstance(root, yaml.MappingNode):
        raise ValueError(_('The front matter must have fields, such as "name: pdf".'))
    return dict(_value(root))


def _source(data: bytes) -> str:
    """The text up to the closing fence. YAML takes the opening one as a document's start."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(_("Hosts read this file as UTF-8. Save it in that encoding."))
    opening = _FENCE.match(text)
    closing = opening and _FENCE.search(text, opening.end())
    if not closing:
        message = _('Start the file with front matter between two lines of "---", in LF or CRLF.')
        raise ValueError(message)
    if closing.start() > MAX_CHARACTERS:
        raise ValueError(_("The front matter is longer than %d characters.") % MAX_CHARACTERS)
    source = text[: closing.start()]
    if found := _DISPUTED.search(source):
        message = _("The front matter holds U+%04X, which hosts read differently. Remove it.")
        raise ValueError(message % ord(found[0][0]))
    return source


def _check_events(source: str) -> None:
    """Runs first, since composing expands aliases and recurses without a limit."""
    depth = 0
    event: Any
    for event in yaml.parse(source, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ValueError(_("The front matter is nested more than %d levels deep.") % MAX_DEPTH)
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
            message = _("Line %d has a YAML alias or tag, which hosts refuse. Write the value out.")
            raise ValueError(message % (event.start_mark.line + 1))


def _value(node: yaml.Node) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _bare(node)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    fields: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in fields:
            message = _("Line %d repeats a field, or has one whose name is not text.")
            raise ValueError(message % (key.start_mark.line + 1))
        fields[key.value] = _value(value)
    return fields


def _bare(node: yaml.ScalarNode) -> Any:
    text = node.value
    number: float
    if integer := _INTEGER.fullmatch(text):
        number = int(text, 0 if integer["based"] else 10) if len(text) < 100 else _LARGEST
    elif _FRACTION.fullmatch(text):
        number = float(text)
    elif _NOT_FINITE.fullmatch(text):
        number = _LARGEST
    else:
        return _WORDS.get(text, text)
    if abs(number) >= _LARGEST:
        message = _("Line %d has a number that JSON cannot hold exactly. Put it in quotes.")
        raise ValueError(message % (node.start_mark.line + 1))
    return number
