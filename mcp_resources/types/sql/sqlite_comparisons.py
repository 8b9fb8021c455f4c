"""Find what each variable of a SQLite query is compared with.

This reads only as much of SQL's grammar as delimits an operand. The query's own text is never
regenerated, so whatever it does not recognise runs as it was written.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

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
# Functions that return one of their arguments, and those of them that compare the arguments.
_COMPARING = ("max", "min", "nullif")
_CHOOSING = ("coalesce", "ifnull", "iif", *_COMPARING)


@dataclass(slots=True)
class Node:
    """A span of the query: a token, a bracket or CASE (``g``), or an operand (``E``)."""

    kind: str
    start: int
    end: int
    word: str = ""
    parts: list["Node"] = field(default_factory=list)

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
    """One use of a variable, or of an alias for it. The ``word`` of either is the variable's.

    ``converts`` is whether SQLite applies the other side's affinity.
    """

    variable: Node
    other: Node
    converts: bool


def find(query: str) -> list[Comparison]:
    """The comparisons of a valid query whose variables are written ``?1``, innermost first."""
    brackets = list(_brackets(_parse(query)))
    aliases = dict(each for bracket, _ in brackets for each in _aliases(bracket))
    return [
        Comparison(variable, other, converts)
        for bracket, function in brackets
        for left, right, converts in _pairs(bracket, function)
        for one, other in _sides(left, right)
        for variable in _variables(one, aliases)
    ]


def _parse(query: str) -> Node:
    stack = [Node("g", 0, len(query))]
    for token in _TOKEN.finditer(query):
        if token.lastgroup is None:
            continue
        node, top = Node(token.lastgroup, *token.span(), token[0].lower()), stack[-1]
        # END is also a name that a column may have.
        ends_case = (top.word, node.word) == ("case", "end") and top.parts[-1].kind in "ngv"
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


def _aliases(bracket: Node) -> Iterator[tuple[str, str]]:
    """Each name that a SELECT gives to a variable, with that variable."""
    for found in re.finditer("(?<=[Ss])E(?:k|(?=E(?:[sk]|$)))E", bracket.shape):
        value, *between, alias = bracket.parts[found.start() : found.end()]
        if all(each.word == "as" for each in between):
            yield from ((alias.name, variable.word) for variable in _variables(value, {}))


def _pairs(bracket: Node, function: str) -> Iterator[tuple[Node, Node, bool]]:
    """The operands that are compared directly inside a bracket."""
    parts, shape = bracket.parts, bracket.shape
    for found in re.finditer("(?=E(?:[cB]|(I))E)", shape):
        left, right = parts[found.start()], parts[found.start() + 2]
        if found[1] and (items := right.parts[0].operands):
            # The items of a list have no affinity, even if they are columns.
            yield from ((left, item, not _variables(left, {})) for item in items)
        elif not found[1] or right.parts[0].shape.startswith("S"):
            yield left, right, True
    for found in re.finditer("EBEAE", shape):
        yield parts[found.start()], parts[found.end() - 1], True
    if bracket.word == "case" and shape.startswith("EW"):
        yield from ((parts[0], parts[at.end() - 1], True) for at in re.finditer("WE", shape))
    if function in _COMPARING:
        yield from ((left, right, False) for left, right in combinations(bracket.operands, 2))


def _sides(left: Node, right: Node) -> Iterator[tuple[Node, Node]]:
    """Both ways round. Rows, as in ``(a, b) > (?1, ?2)``, are compared item by item."""
    rows = [side.parts[0].operands if side.shape == "g" else [] for side in (left, right)]
    is_row = max(map(len, rows)) > 1
    for pair in zip(*rows, strict=False) if is_row else [(left, right)]:
        yield pair
        yield pair[1], pair[0]


def _variables(operand: Node, aliases: Mapping[str, str]) -> list[Node]:
    """The variables whose value an operand can have unchanged."""
    first, last = operand.parts[0], operand.parts[-1]
    results: list[Node] = []
    if operand.shape == "v" or (operand.shape == "von" and operand.parts[1].word == "collate"):
        return [first]
    if operand.name and operand.name in aliases:
        return [Node("v", operand.start, operand.end, aliases[operand.name])]
    if operand.shape == "g" and first.shape == "SE":
        selected = _variables(first.parts[1], aliases)[:1]
        return [Node("v", operand.start, operand.end, each.word) for each in selected]
    if operand.shape == "g" and first.word == "case":
        results = [first.parts[at.end() - 1] for at in re.finditer("TE(?=[WT]|$)", first.shape)]
    elif operand.shape == "g":
        results = first.operands
    elif operand.shape == "ng" and first.word in _CHOOSING:
        results = [last.parts[at.end() - 1] for at in re.finditer("^E(?=s)|sE(?=s|$)", last.shape)]
    return [variable for result in results for variable in _variables(result, aliases)]
