"""Make a variable a number where SQLite compares it with one, as PostgreSQL does.

A variable is text, and SQLite converts text only for a column that has a type. Against anything
else, such as ``sum(people)``, text is greater than every number (sqlite.org/datatype3.html, 4.2).
Binding a number instead would break ``strftime('%Y', day) = ?1``. So each comparison decides as
it runs, from the values that it meets, and nothing has to trace how they got there.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from mcp_resources.types.sql import sqlite_comparisons
from mcp_resources.types.sql.sqlite_comparisons import Comparison, Span

_NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?\s*", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d|\d\d:\d\d")
_INDEXED_BY = re.compile(r"""\bINDEXED\s+BY\s+(?:\w+|"[^"]*")""", re.IGNORECASE)
# An affinity, in the P5 operand of a comparison's opcode. Those above BLOB convert text.
_AFFINITY_MASK, _BLOB, _NUMERIC, _INTEGER = 0x47, 0x41, 0x43, 0x44
_MAX_ARGUMENTS = 100


class AdaptedQuery:
    """A valid query, rewritten for one set of values.

    ``refused`` gets each value that stopped the query, because a number was needed in its place.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        query: str,
        values: Sequence[Any],
        virtual: Collection[str],
    ) -> None:
        self.refused: list[str] = []
        self._query = query
        self._originals: dict[str, str] = {}
        given = {f"?{n}": value for n, value in enumerate(values, 1) if value is not None}
        self._words = {key: value for key, value in given.items() if not _NUMBER.fullmatch(value)}
        self._has_digits = any(re.search("[0-9]", value) for value in given.values())
        # Compared with a full-text table's name, a variable is the words to search for.
        found = [
            each
            for each in (sqlite_comparisons.find(query) if given else ())
            if each.operand.name not in virtual and each.other.name not in virtual
        ]
        self._affinity = _affinities(connection, query, values, found) if found else {}
        self._uses: defaultdict[Span, list[Comparison]] = defaultdict(list)
        for each in filter(self._needs_help, found):
            self._uses[each.operand.span].append(each)
        connection.create_function("mcp_refuse", 1, self._refuse)
        self.text = _rewrite(query, (0, len(query)), self._uses, self._convert)

    def column_name(self, name: str) -> str:
        """A column's name in the original query. One with no AS is named after its text."""
        for text, original in reversed(self._originals.items()):
            name = name.replace(text, original)
        return name

    def _refuse(self, value: str) -> None:
        self.refused.append(value)
        raise ValueError(value)

    def _other_affinity(self, use: Comparison) -> int:
        return self._affinity.get(use.other.span, 0) if use.converts else 0

    def _needs_help(self, use: Comparison) -> bool:
        """Where SQLite is right by itself the query stays as it is, and so keeps its indexes."""
        if self._affinity.get(use.operand.span, 0) > _BLOB:
            return False
        written = self._query[slice(*use.operand.span)]
        words = [each for each in self._words if use.operand.shape != "v" or each == written]
        if (affinity := self._other_affinity(use)) == _NUMERIC:
            # Columns of dates have this affinity too, and hold text.
            return use.orders and any(not _DATE.match(self._words[each]) for each in words)
        if affinity > _BLOB:
            return use.orders and bool(words) and affinity >= _INTEGER
        return (use.orders and bool(words)) or (self._has_digits and written not in words)

    def _inside(self, span: Span) -> str:
        return _rewrite(self._query, span, self._uses, self._convert)

    def _convert(self, span: Span, value: str) -> str:
        uses = self._uses[span]
        if uses[0].operand.is_set:
            # Either spelling may match, since the other side cannot be repeated in here.
            text = (
                f"(WITH mcp_set(v) AS {value} SELECT v FROM mcp_set UNION ALL "
                "SELECT +CAST(v AS numeric) FROM mcp_set WHERE v = CAST(v AS numeric))"
            )
        else:
            others = ", ".join(self._inside(use.other.span) for use in uses[:_MAX_ARGUMENTS])
            is_typed = all(self._other_affinity(use) >= _INTEGER for use in uses)
            # An index can serve a comparison only if this side does not name its column.
            test = "1" if is_typed else f"typeof(coalesce({others}, NULL)) IN ('integer', 'real')"
            number = f"CAST({value} AS numeric)"
            text = f"(CASE WHEN NOT {test} THEN {value} WHEN ({value}) = {number} THEN {number}"
            if self._words and any(use.orders for use in uses):
                text += f" WHEN ({value}) IN ({', '.join(self._words)}) THEN mcp_refuse({value})"
            text += f" ELSE {value} END)"
        self._originals[text] = self._query[slice(*span)]
        return text


def _affinities(
    connection: sqlite3.Connection, query: str, values: Sequence[Any], found: list[Comparison]
) -> dict[Span, int]:
    """The affinity of each operand that has one. Only the query's program shows that."""
    sides = (side for each in found for side in (each.operand, each.other))
    spans = {side.span for side in sides if not (side.is_set or side.is_literal)}

    def probe(span: Span, text: str) -> str:
        # A collation of its own marks the comparison's opcodes. It is never called.
        name = "at{}_{}".format(*span)
        connection.create_collation(name, lambda left, right: 0)
        return f"((({text}) COLLATE {name}) < 0)"

    probing = _INDEXED_BY.sub("", _rewrite(query, (0, len(query)), spans, probe))
    return {
        (int(marked[1]), int(marked[2])): p5 & _AFFINITY_MASK
        for _, opcode, _, _, _, p4, p5, _ in connection.execute(f"EXPLAIN {probing}", values)
        if opcode in ("Lt", "Ge") and (marked := re.match(r"at(\d+)_(\d+)", p4 or ""))
    }


def _rewrite(
    query: str, whole: Span, spans: Iterable[Span], write: Callable[[Span, str], str]
) -> str:
    """A part of the query, with new text for the spans that lie strictly within it."""
    pieces, (done, end) = [], whole
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        if span != whole and done <= span[0] and span[1] <= end:
            pieces += [query[done : span[0]], write(span, _rewrite(query, span, spans, write))]
            done = span[1]
    return "".join([*pieces, query[done:end]])
