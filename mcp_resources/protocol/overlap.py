"""Whether two addresses, either of which may be a template, have a URI in common."""

import re
from typing import NamedTuple

_PIECE = re.compile(r"\{[^{}]*\}|.", re.DOTALL)


class _Step(NamedTuple):
    """One character, or a run of any characters if ``character`` is empty."""

    character: str = ""
    takes_slashes: bool = False
    starts_optional: bool = False
    """This character and the run after it are both absent if a variable is undefined."""

    def takes(self, other: "_Step") -> bool:
        if self.character:
            return self.character == other.character
        return self.takes_slashes or other.character != "/"


def overlap(first: str, second: str) -> bool:
    """Whether some URI may fit both normalised addresses. In doubt, the answer is yes."""
    ours, theirs = _steps(first), _steps(second)
    # Each address is an automaton, and this walks their product.
    waiting, seen = [(0, 0)], {(0, 0)}
    while waiting:
        i, j = waiting.pop()
        if (i, j) == (len(ours), len(theirs)):
            return True
        moves = {(k, j) for k in _skips(ours, i)} | {(i, k) for k in _skips(theirs, j)}
        if i < len(ours) and j < len(theirs):
            a, b = ours[i], theirs[j]
            if a.takes(b) or b.takes(a):
                moves.add((i + bool(a.character), j + bool(b.character)))
        waiting += moves - seen
        seen |= moves
    return False


def _skips(steps: list[_Step], at: int) -> list[int]:
    """The steps that can follow without a character being read."""
    if at < len(steps) and not steps[at].character:
        return [at + 1]
    return [at + 2] if at < len(steps) and steps[at].starts_optional else []


def _steps(address: str) -> list[_Step]:
    steps = []
    for piece in _PIECE.findall(address):
        if len(piece) == 1:
            steps.append(_Step(piece))
            continue
        operator = piece[1]
        if operator in "#./;?&":
            steps.append(_Step(operator, starts_optional=True))
        spans = operator in "+#?&" or (operator == "/" and ("*" in piece or "," in piece))
        steps.append(_Step(takes_slashes=spans))
    return steps
