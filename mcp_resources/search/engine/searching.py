"""Run a search: correct the query's spelling, rank, and have the caller admit each match."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from mcp_resources.core import threads
from mcp_resources.search.engine import (
    analysis,
    embeddings,
    matches,
    replica,
    spelling,
    terms,
)
from mcp_resources.search.engine.matches import Match
from mcp_resources.search.engine.ranking import Ranking
from mcp_resources.search.engine.segments import Corpus, Unstored
from mcp_resources.search.engine.terms import Query, Term

T = TypeVar("T")
Admit = Callable[[Sequence[Match]], Awaitable[Sequence[T | None]]]

POOL_NAME = "search"
# How many words of a query have their spelling checked.
CHECKED_WORDS = 16
# Which of the passages that have a word are offered to the caller, in each round.
_WITNESSES = (slice(0, 1), slice(1, 16))


async def search(
    query: str,
    admit: Admit[T],
    limit: int = 10,
    filters: Sequence[Collection[str]] = (),
    unstored: Sequence[Unstored] = (),
) -> list[T]:
    """What ``admit`` makes of the best matches that have a label from each of the ``filters``.

    ``admit`` returns None for a match that the caller may not see, or a shorter list to give up.
    It may be asked about an item more than once, and must use that match's own excerpt each time.
    Equal results count once.
    """
    opened = await threads.query(_open, query, filters, unstored, pool_name=POOL_NAME)
    if opened is None:
        return []
    corpus, asked, model = opened
    if unknown := await _unknown_words(corpus, asked, admit):
        asked = await threads.query(_corrected, asked, unknown, pool_name=POOL_NAME)
    ranking = await threads.query(Ranking, corpus, asked, model, pool_name=POOL_NAME)
    if len(examples := await threads.query(ranking.examples, pool_name=POOL_NAME)) > 1:
        verdicts = zip(examples, await admit(list(examples.values())), strict=False)
        if visible := [slot for slot, verdict in verdicts if verdict is not None]:
            await threads.query(ranking.follow, visible, pool_name=POOL_NAME)
    batches = ranking.batches(limit)
    results: list[T] = []
    while (batch := await threads.query(next, batches, None, pool_name=POOL_NAME)) is not None:
        admitted = await admit(batch)
        for each in admitted:
            if each is not None and each not in results:
                results.append(each)
        if len(results) >= limit or len(admitted) < len(batch):
            break
    return results[:limit]


def _open(
    query: str, filters: Sequence[Collection[str]], unstored: Sequence[Unstored]
) -> tuple[Corpus, Query, embeddings.Model | None] | None:
    model = embeddings.ready()
    index = replica.current(model.digest if model else "")
    parts = [*index.parts, *(part for each in unstored for part in each.parts)]
    if not parts:
        return None
    corpus = Corpus(parts, [list(map(analysis.label_code, labels)) for labels in filters])
    return corpus, terms.parse(query, analysis.covering(index.analyses)), model


async def _unknown_words(corpus: Corpus, query: Query, admit: Admit[T]) -> set[Term]:
    """The query's words that the caller was not shown to have in any item.

    To ask the index alone would tell the caller which words the hidden items have.
    """
    unknown = set(list(filter(spelling.may_be_misspelt, query.terms))[:CHECKED_WORDS])
    for which in _WITNESSES:
        if unknown and (
            offered := await threads.query(
                _witnesses, corpus, query, unknown, which, pool_name=POOL_NAME
            )
        ):
            verdicts = zip(offered, await admit([match for _, match in offered]), strict=False)
            unknown -= {term for (term, _), verdict in verdicts if verdict is not None}
    return unknown


def _witnesses(
    corpus: Corpus, query: Query, words: set[Term], which: slice
) -> list[tuple[Term, Match]]:
    """Some passages that have each word, as matches of that word alone."""
    found = corpus.postings(code for term in words for code in term.codes)
    chosen = [
        (query.term_of[code], slot)
        for code, (slots, _) in found.items()
        for slot in slots[corpus.allowed[slots]][which].tolist()
    ]
    read = matches.load(corpus, (slot for _, slot in chosen))
    return [
        (term, Match(replace(query, terms=(term,)), *read[slot], is_probe=True, by_words=True))
        for term, slot in chosen
        if slot in read
    ]


def _corrected(query: Query, unknown: set[Term]) -> Query:
    fixed = (spelling.corrected(t, query.analyzer) if t in unknown else t for t in query.terms)
    return replace(query, terms=tuple(fixed))
