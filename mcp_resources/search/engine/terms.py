"""What a query asks for."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mcp_resources.search.engine import analysis
from mcp_resources.search.engine.analysis import Analyzer, Token

QUERY_CHARACTERS = 4000
# Of the weight of a word. A lone Han character often is a word, but is more often part of one.
CHARACTER = 0.5
HYPHENATED = 0.3


class Term(NamedTuple):
    """One token of a query. A passage has it if it has any of the codes."""

    token: Token
    codes: frozenset[int]
    weight: float


@dataclass(frozen=True)
class Query:
    """A query's text, and its distinct terms in the order that they were typed."""

    text: str
    terms: tuple[Term, ...]
    analyzer: Analyzer

    @cached_property
    def term_of(self) -> dict[int, Term]:
        """The term that each code stands for."""
        return {code: term for term in self.terms for code in term.codes}


def parse(text: str, analyzer: Analyzer) -> Query:
    """Find a query's terms. Words like "the" count only if it has no others."""
    text = text[:QUERY_CHARACTERS]
    typed = [token for token in analysis.tokens(text) if _weight(token)]
    # "IT" and "WHO" are names, unless everything is in capitals.
    names = (word for word in text.split() if word.isupper() and not text.isupper())
    ignored = analyzer.stop_words - {
        token.text for name in names for token in analysis.tokens(name) if len(token.text) > 1
    }
    counts = Counter([token for token in typed if token.text not in ignored] or typed)
    terms: dict[frozenset[int], Term] = {}
    for token, count in counts.items():
        codes = frozenset(analyzer.of_token(token))
        term = terms.get(codes, Term(token, codes, 0))
        terms[codes] = term._replace(weight=term.weight + count * _weight(token))
    return Query(text, tuple(terms.values()), analyzer)


def _weight(token: Token) -> float:
    if token.kind == "character":
        return CHARACTER if "\u3400" <= token.text <= "\u9fff" else 0
    # "High-speed" is as often written in two words.
    if token.kind == "identifier" and all(map(str.isalpha, token.text.split("-"))):
        return HYPHENATED
    return 1
