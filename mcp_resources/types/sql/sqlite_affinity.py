"""Make a variable a number where SQLite compares it with one, as PostgreSQL does.

A variable is text, and SQLite converts text only for a column that has a type. Against anything
else, such as ``sum(people)``, text is greater than every number (sqlite.org/datatype3.html, 4.2).
Binding a number instead would break ``strftime('%Y', day) = ?1``, so the other side decides.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

from mcp_resources.types.sql import sqlite_comparisons
from mcp_resources.types.sql.sqlite_comparisons import Comparison, Node

_NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?\s*", re.ASCII)
# A comparison's affinity, in the P5 operand of its opcode. Those above BLOB convert text.
_AFFINITY_MASK, _BLOB = 0x47, 0x41

_Uses = dict[int, list[Comparison]]
_Writer = Callable[[Node, str, list[str]], str]


def adapt(
    connection: sqlite3.Connection, query: str, values: Sequence[Any], virtual: Collection[str]
) -> tuple[str, dict[str, str]]:
    """The query to run, and the text that each piece of new text in it stands for."""
    numbers = {f"?{n}" for n, value in enumerate(values, 1) if value and _NUMBER.fullmatch(value)}
    uses: _Uses = defaultdict(list)
    for each in sqlite_comparisons.find(query) if numbers else ():
        # Compared with a full-text table's name, a variable is the words to search for.
        if each.variable.word in numbers and each.other.name not in virtual:
            uses[each.variable.start].append(each)
    if not uses:
        return query, {}
    # Where SQLite converts the text itself the query stays as it is, and so keeps its indexes.
    for start in _converted(connection, query, values, uses):
        del uses[start]
    added: dict[str, str] = {}

    def choose(variable: Node, written: str, others: list[str]) -> str:
        test = f"typeof(coalesce({', '.join(others)}, NULL)) IN ('integer', 'real')"
        # A name that looks like an alias for the variable may be some other column's.
        test += f" AND {written} IS {variable.word}"
        text = f"(CASE WHEN {test} THEN CAST({variable.word} AS numeric) ELSE {written} END)"
        added[text] = written
        return text

    return _rewrite(query, uses, choose, 0, len(query)), added


def _converted(
    connection: sqlite3.Connection, query: str, values: Sequence[Any], uses: _Uses
) -> list[int]:
    """The uses whose other sides all have an affinity. Only the query's program shows that."""

    def probe(variable: Node, written: str, others: list[str]) -> str:
        # A collation of its own marks the comparison's opcodes. It is never called.
        name = f"use{variable.start}"
        connection.create_collation(name, lambda left, right: 0)
        tests = (f"(({written} COLLATE {name}) < ({other}))" for other in others)
        return f"({' + '.join(tests)})"

    program = connection.execute(f"EXPLAIN {_rewrite(query, uses, probe, 0, len(query))}", values)
    affinities = defaultdict(list)
    for _, opcode, _, _, _, p4, p5, _ in program.fetchall():
        if opcode in ("Lt", "Ge") and (marked := re.match(r"use(\d+)", p4 or "")):
            affinities[int(marked[1])].append(p5 & _AFFINITY_MASK)
    return [
        start
        for start, found in uses.items()
        if all(each.converts for each in found) and min(affinities[start], default=0) > _BLOB
    ]


def _rewrite(query: str, uses: _Uses, write: _Writer, start: int, end: int) -> str:
    """A span of the query, with new text for the variables whose comparisons lie within it."""
    pieces, done = [], start
    for position in sorted(each for each in uses if start <= each < end):
        spans = [(each.other.start, each.other.end) for each in uses[position]]
        others = [_rewrite(query, uses, write, a, b) for a, b in spans if start <= a and b <= end]
        if others and position >= done:
            variable = uses[position][0].variable
            written = query[position : variable.end]
            pieces += [query[done:position], write(variable, written, others)]
            done = variable.end
    return "".join([*pieces, query[done:end]])
