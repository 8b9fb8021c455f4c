"""Find the comparisons of a SQLite query that a variable's value may reach.

This reads only as much of SQL's grammar as delimits an operand. The query's own text is never
regenerated, so whatever it does not recognise runs as it was written.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, pairwise

# Each token gets a letter, so that the grammar of one level of brackets is a regular expression.
_TOKEN = re.compile(
    r"""
    --[^\n]* | /\*.*?(?:\*/|\Z)
    | (?P<v> \?\d+ )
    | (?P<o> ->>? | << | >> | \|\| | [-+*/%&|~] | \.(?!\d)
        | (?:COLLATE|FILTER|OVER)\b(?=\s*[\w("]) )
    | (?P<c> [<>!=]= | <> | [<>=] | IS\b(?:\s+NOT\b)?(?:\s+DISTINCT\s+FROM\b)? )
    | (?P<B> (?:NOT\s+)?BETWEEN\b ) | (?P<I> (?:NOT\s+)?IN\b ) | (?P<A> AND\b )
    | (?P<W> WHEN\b ) | (?P<T> (?:THEN|ELSE)\b ) | (?P<S> (?:SELECT|VALUES|WITH)\b ) | (?P<s> , )
    | (?P<k> (?:ALL|AS|BY|DISTINCT|FROM|HAVING|LIMIT|NOT|ON|OR|WHERE)\b | ; )
    | (?P<g> \( | CASE\b ) | (?P<z> \) )
    | (?P<n> x?(?:'[^']*')+ | (?:"[^"]*")+ | (?:`[^`]*`)+ | \[[^\]]*\]
        | [\d.]+e[-+]\d+ | \.?\d[\w.]* | [\w$\x80-\U0010ffff]+ )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_OPERAND_OR_TOKEN = re.compile(r"(?P<E>o*(?:ng?|g|v)(?:o+(?:ng?|g|v))*)|.")
_LITERAL = re.compile(r"x?'|[\d.]|(?:null|true|false|isnull|notnull)$")

Span = tuple[int, int]


@dataclass(slots=True)
class Node:
    """A span of the query: a token, a bracket or CASE (``g``), or an operand (``E``)."""

    kind: str
    start: int
    end: int
    word: str = ""
    parts: list["Node"] = field(default_factory=list)
    is_set: bool = False
    """Whether it is the subquery after an IN."""

    @property
    def span(self) -> Span:
        """Where it starts and ends."""
        return self.start, self.end

    @property
    def is_literal(self) -> bool:
        """Whether it is an operand that spells its own value."""
        return self.shape in ("n", "on") and _LITERAL.match(self.parts[-1].word) is not None

    @property
    def has_variable(self) -> bool:
        """Whether a variable is anywhere inside it."""
        return self.kind == "v" or any(part.has_variable for part in self.parts)

    @property
    def shape(self) -> str:
        """The kinds of its parts."""
        return "".join(part.kind for part in self.parts)

    @property
    def name(self) -> str:
        """The last name of an operand such as ``city."people"``, or nothing for any other."""
        is_name = re.fullmatch("(no)*n", self.shape) and all(
            part.word == "." for part in self.parts[1::2]
        )
        return self.parts[-1].word.strip('"`[]') if is_name else ""

    @property
    def operands(self) -> list["Node"]:
        """Its parts, if they are a list with commas."""
        return self.parts[::2] if re.fullmatch("E(sE)*", self.shape) else []


@dataclass(frozen=True, slots=True)
class Comparison:
    """An operand that may hold a variable's value, and one thing that it is compared with."""

    operand: Node
    other: Node
    converts: bool
    """Whether SQLite applies the other side's affinity."""
    orders: bool
    """Whether it asks which is greater, and not only whether they are equal."""


def find(query: str) -> list[Comparison]:
    """The comparisons of a valid query whose variables are written ``?1``."""
    brackets = list(_brackets(_parse(query)))
    # Once a variable is selected, any name or subquery may stand for it.
    is_selected = any(each.has_variable for bracket, _ in brackets for each in _results(bracket))
    return [
        each
        for bracket, function in brackets
        for each in _comparisons(bracket, function)
        if each.operand.has_variable or (is_selected and not each.operand.is_literal)
    ]


def compares_unseen(query: str) -> bool:
    """Whether an uncast variable may be compared where there is no operand to rewrite."""
    *nested, top = brackets = [bracket for bracket, _ in _brackets(_parse(query))]
    words = {part.word for each in brackets for operand in each.parts for part in operand.parts}
    is_compound = bool(words & {"intersect", "except"})
    sources = [*nested, top] if is_compound else nested
    is_selected = any(_is_uncast(each) for bracket in sources for each in _results(bracket))
    if is_selected and (is_compound or words & {"using", "natural"}):
        return True
    for bracket in brackets:
        for found in re.finditer("(?=E[cI]E)", bracket.shape):
            sides = [side.parts[0] for side in bracket.parts[found.start() :][:3:2]]
            has_row = any(len(side.operands) > 1 for side in sides)
            has_subquery = any(side.shape.startswith("S") for side in sides)
            if has_row and has_subquery and (is_selected or any(map(_is_uncast, sides))):
                return True
    return False


def _is_uncast(node: Node) -> bool:
    pairs = pairwise([node, *node.parts])
    return node.kind == "v" or any(_is_uncast(b) for a, b in pairs if a.word != "cast")


def _parse(query: str) -> Node:
    stack = [Node("g", 0, len(query))]
    for token in _TOKEN.finditer(query):
        if token.lastgroup is None:
            continue
        node, top = Node(token.lastgroup, *token.span(), token[0].lower()), stack[-1]
        # END is also a name that a column may have.
        ends_case = (top.word, node.word) == ("case", "end") and top.shape.endswith(tuple("ngv"))
        if (node.kind == "z" or ends_case) and len(stack) > 1:
            top.end = node.end
            _join_operands(stack.pop())
        else:
            top.parts.append(node)
            if node.kind == "g":
                stack.append(node)
    _join_operands(stack[0])
    return stack[0]


def _join_operands(bracket: Node) -> None:
    joined = []
    for found in _OPERAND_OR_TOKEN.finditer(bracket.shape):
        run = bracket.parts[found.start() : found.end()]
        joined.append(Node("E", run[0].start, run[-1].end, parts=run) if found["E"] else run[0])
    bracket.parts = joined


def _brackets(bracket: Node, function: str = "") -> Iterator[tuple[Node, str]]:
    """Each bracket, with the word before it."""
    for operand in bracket.parts:
        for index, part in enumerate(operand.parts):
            if part.kind == "g":
                yield from _brackets(part, operand.parts[index - 1].word if index else "")
    yield bracket, function


def _results(bracket: Node) -> Iterator[Node]:
    """The parts of a bracket that a SELECT or VALUES directly inside it gives."""
    in_results = False
    for part in bracket.parts:
        if part.kind == "S" or part.word in ("from", "where", "limit"):
            in_results = part.word in ("select", "values")
        elif in_results:
            yield part


def _comparisons(bracket: Node, function: str) -> Iterator[Comparison]:
    """The comparisons directly inside a bracket."""
    parts, shape = bracket.parts, bracket.shape
    for found in re.finditer("(?=E[cBI]E)", shape):
        left, operator, right = parts[found.start() : found.start() + 3]
        if operator.kind != "I":
            orders = operator.kind == "B" or operator.word in ("<", "<=", ">", ">=")
            yield from _both_ways(left, right, (True, True), orders=orders)
            continue
        right.is_set = right.parts[0].shape.startswith("S")
        # The items of a list have no affinity, even if they are columns.
        for item in [right] if right.is_set else right.parts[0].operands:
            yield from _both_ways(left, item, (False, True), orders=False)
    for found in re.finditer("EBEAE", shape):
        yield from _both_ways(parts[found.start()], parts[found.end() - 1], (True, True), True)
    if bracket.word == "case" and shape.startswith("EW"):
        for found in re.finditer("WE", shape):
            yield from _both_ways(parts[0], parts[found.end() - 1], (True, True), orders=False)
    if function in ("max", "min", "nullif"):
        for left, right in combinations(bracket.operands, 2):
            yield from _both_ways(left, right, (False, False), orders=function != "nullif")


def _both_ways(
    left: Node, right: Node, converts: tuple[bool, bool], orders: bool
) -> Iterator[Comparison]:
    """Rows, as in ``(a, b) > (?1, ?2)``, are compared item by item."""
    rows = [side.parts[0].operands if side.shape == "g" else [] for side in (left, right)]
    is_row = max(map(len, rows)) > 1
    for one, other in zip(*rows, strict=False) if is_row else [(left, right)]:
        yield Comparison(one, other, converts[0], orders)
        yield Comparison(other, one, converts[1], orders)
