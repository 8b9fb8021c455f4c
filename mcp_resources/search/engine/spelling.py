"""The words that a misspelt one may stand for.

The index holds codes and no words, so every word that is one slip away is tried against it.
"""

import string
from collections.abc import Iterator
from functools import cache

from mcp_resources.search.engine import analysis
from mcp_resources.search.engine.analysis import Analyzer, Token
from mcp_resources.search.engine.terms import Term

# Of the weight of a word that is spelt as the text has it.
WEIGHT = 0.7
SHORTEST, LONGEST = 4, 30


def may_be_misspelt(term: Term) -> bool:
    """Whether a term is a plain word. A number or a code that differs is another thing."""
    word = term.token.text
    return term.token.kind == "word" and word.isalpha() and SHORTEST <= len(word) <= LONGEST


def corrected(term: Term, analyzer: Analyzer) -> Term:
    """A term that also matches the words that are one slip away from this one."""
    words = set(_slips(term.token.text)) - analyzer.stop_words
    codes = (code for word in words for code in analyzer.of_token(Token(word, "word")))
    return Term(term.token, term.codes.union(codes), term.weight * WEIGHT)


def _slips(word: str) -> Iterator[str]:
    """The word with two letters swapped, or with one added, dropped or changed."""
    letters = _alphabet(ord(analysis.fold(word[0])[0]) // 128)
    for place in range(len(word) + 1):
        before, after = word[:place], word[place:]
        yield before + after[1:2] + after[:1] + after[2:]
        yield from (before + letter + after for letter in letters)
        # Too many short words are one letter from each other.
        if len(word) > SHORTEST:
            yield from (before + letter + after[1:] for letter in ("", *letters))


@cache
def _alphabet(block: int) -> frozenset[str]:
    """The small letters without accents in a block of 128 code points, which holds a script."""
    if block < 4:
        return frozenset(string.ascii_lowercase)
    characters = map(chr, range(block * 128, (block + 1) * 128))
    return frozenset(analysis.fold(each.casefold()) for each in characters if each.isalpha())
