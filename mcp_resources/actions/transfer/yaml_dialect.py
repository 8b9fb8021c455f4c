"""Read and write a subset of YAML: JSON's values, with comments, blocks and anchors.

PyYAML's own loader follows YAML 1.1, where ``no`` is false, ``010`` is 8 and ``1:30`` is 90. It
also keeps the last of two equal keys, and recurses in C without a limit. So values are built here
from its parser's events.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import yaml
from django.utils.translation import gettext as _

Pairs = list[tuple[str, Any]]

MAX_DEPTH = 64
# Aliases may make a file this many times larger, and any file this large.
ALIAS_FACTOR, ALIAS_ALLOWANCE = 20, 4_000_000
_NODE_WEIGHT = 16

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(?P<fraction>(\.[0-9]+)?([eE][-+]?[0-9]+)?)\Z")
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {spell(str(v)): v for v in (True, False) for spell in (str, str.lower, str.upper)}
# Under these keys a bare 2.10 or true is text, as it was typed.
_TEXT_KEYS = {
    *("name", "title", "description", "version", "tags", "groups", "scopes"),
    *("slug", "instructions", "text", "choices", "blob", "path", "prefix", "source"),
    *("connection", "username", "secret", "passphrase", "header", "host"),
}
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", f"{_TAG}str", f"{_TAG}binary", f"{_TAG}timestamp"}
_TAGS = {None, *_TEXT_TAGS, *(_TAG + t for t in ("map", "seq", "int", "float", "bool", "null"))}

_Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_Emitter: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def load(text: str, mapping: Callable[[Pairs], dict[str, Any]]) -> Any:
    """The one document in the text. Raises ``ValueError`` with the line and the cause."""
    try:
        return _Builder(text, mapping).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = {"line": mark.line + 1, "column": mark.column + 1} if mark else {}
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise ValueError(_("line %(line)d, column %(column)d") % where + f": {cause}") from None
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


class _Builder:
    def __init__(self, text: str, mapping: Callable[[Pairs], dict[str, Any]]) -> None:
        self._events: Iterator[Any] = yaml.parse(text, _Parser)
        self._mapping = mapping
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._weight = 0
        self._limit = ALIAS_ALLOWANCE + ALIAS_FACTOR * len(text)

    def document(self) -> Any:
        documents: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if documents:
                    _refuse(event, _("a second document starts here, and a file holds only one"))
                documents.append(self._node(event, ()))
        return documents[0] if documents else None

    def _node(self, event: Any, keys: tuple[str, ...], depth: int = 0) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, keys)
        if event.tag not in _TAGS:
            _refuse(event, _("the tag %s is not supported") % event.tag)
        if depth > MAX_DEPTH:
            _refuse(event, _("values are nested more than %d levels deep") % MAX_DEPTH)
        before = self._weight
        self._weight += _NODE_WEIGHT
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._weight += len(event.value)
            value = _scalar(event, keys)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(each, keys, depth + 1) for each in self._members()]
        else:
            value = self._pairs(keys, depth + 1)
        if event.anchor:
            anchored = event if isinstance(event, yaml.ScalarEvent) else value
            self._anchors[event.anchor] = (anchored, self._weight - before)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _pairs(self, keys: tuple[str, ...], depth: int) -> dict[str, Any]:
        pairs: Pairs = []
        merged: dict[str, Any] = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                _refuse(key, _('a key must be text. If this value starts with "{", quote it'))
            self._weight += len(key.value)
            value = self._node(next(self._events), (*keys, key.value), depth)
            if key.value != "<<" or key.style:
                pairs.append((key.value, value))
                continue
            for defaults in reversed(value if isinstance(value, list) else [value]):
                if not isinstance(defaults, dict):
                    _refuse(key, _('"<<" takes a mapping, or a list of mappings'))
                merged |= defaults
        return merged | self._mapping(pairs)

    def _alias(self, event: Any, keys: tuple[str, ...]) -> Any:
        if event.anchor not in self._anchors:
            _refuse(event, _("no complete value has the anchor &%s") % event.anchor)
        value, weight = self._anchors[event.anchor]
        self._weight += weight
        if self._weight > self._limit:
            _refuse(event, _("aliases expand the file past %d characters") % self._limit)
        return _scalar(value, keys) if isinstance(value, yaml.ScalarEvent) else value


def _scalar(event: Any, keys: tuple[str, ...]) -> Any:
    text = event.value
    if event.tag in _TEXT_TAGS or (event.style and event.tag is None):
        return text
    if text in _NULLS:
        return None
    if not _TEXT_KEYS.isdisjoint(keys[-2:]) and "_meta" not in keys and "filter" not in keys:
        return text
    if number := _NUMBER.match(text):
        return float(text) if number["fraction"] else int(text)
    return _BOOLEANS.get(text, text)


def _refuse(event: Any, problem: str) -> NoReturn:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _Dumper(_Emitter):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        # Outside double quotes, a reader turns YAML's other line breaks into "\n".
        quoted = re.search("[\r\x85\u2028\u2029\ufeff]", text) or _NUMBER.match(text)
        return self.represent_scalar(f"{_TAG}str", text, '"' if quoted else "|" * ("\n" in text))


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(value: Any) -> str:
    """Block-style YAML that any reader takes for the same value. Pieces can be joined."""
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    # The emitter ends the document after a block that keeps its trailing blank lines.
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
