"""Run a search.

Ranking every match of a common word would take seconds. So the index gives a pool of the likely
best, from the strongest kind of match down, and only the pool is scored.
"""

import math
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from mcp_resources.catalogue.children import Listings
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import threads
from mcp_resources.core.caches import Budget
from mcp_resources.db.full_text import PassageRow
from mcp_resources.models import Passage
from mcp_resources.search import analysis, children, index, ranking
from mcp_resources.search.candidates import PAGE, POOL_NAME, Candidate, Candidates

RESULTS = 20
POOL = 60
# So that one long document cannot fill the pool.
PASSAGES_PER_ADDRESS = 5
QUERY_CHARACTERS = 1000
QUERY_TERMS = 16


class Hit(NamedTuple):
    """A result. ``offset`` is where its snippet starts in the resource's text."""

    uri: str
    title: str
    snippet: str
    offset: int
    template: bool


class _Pool:
    def __init__(self) -> None:
        self.members: dict[int, Candidate] = {}
        self._shares: Counter[str] = Counter()

    async def fill(self, candidates: AsyncIterator[Candidate]) -> None:
        if len(self.members) < POOL:
            async for each in candidates:
                if self._shares[each.uri] < PASSAGES_PER_ADDRESS:
                    self._shares[each.uri] += 1
                    self.members[each.passage_id] = each
                    if len(self.members) == POOL:
                        return


async def find(
    query: str, view: Callable[[], View], listings: Listings, budget: Budget
) -> list[Hit]:
    """The resources with all of the query's terms, or else with most of them, best first."""
    query = query[:QUERY_CHARACTERS]
    wanted = analysis.of_query(query)[:QUERY_TERMS]
    if not wanted:
        return []
    candidates, pool = Candidates(view, wanted), _Pool()
    await candidates.add_data_sources()
    await pool.fill(candidates.matching(index.named(query)))
    named = set(pool.members)
    await pool.fill(candidates.matching(*index.best_first(wanted)))
    listed = await children.matching(
        partial(children.having_all, query, wanted), view(), listings, budget, POOL
    )
    weights = dict.fromkeys(wanted, 1.0)
    if not pool.members and not listed and len(wanted) > 1:
        weights |= await _relax(wanted, candidates, pool)
        listed = await children.matching(
            partial(children.having_most, wanted), view(), listings, budget, POOL
        )
    asked = ranking.Query(weights, set(pairwise(analysis.of_text(query))))
    return await threads.query(_rank, asked, pool.members, named, listed, pool_name=POOL_NAME)


async def _relax(wanted: Sequence[str], candidates: Candidates, pool: _Pool) -> dict[str, float]:
    """Fill the pool with partial matches, and return each term's weight: rarer is heavier."""
    weights: dict[str, float] = {}
    votes: Counter[int] = Counter()
    for term, ids in (await candidates.having_each()).items():
        if ids:
            weights[term] = 1 + math.log10(PAGE / len(ids))
            votes.update(dict.fromkeys(ids, round(100 * weights[term])))
    # A common term's votes are incomplete, so its best matches are asked for as well.
    if 0 < len(weights) < len(wanted):
        await pool.fill(candidates.matching(*index.best_first(weights)))
    await pool.fill(candidates.readable(sorted(votes, key=lambda pk: (-votes[pk], pk))))
    return weights


def _rank(
    query: ranking.Query,
    pool: dict[int, Candidate],
    named: set[int],
    listed: list[tuple[str, PassageRow, bool]],
) -> list[Hit]:
    rows = Passage.objects.filter(pk__in=pool).values_list("pk", *PassageRow._fields[:4])
    passages = [
        (pool[pk].uri, PassageRow(*rest), pk in named, pool[pk].template) for pk, *rest in rows
    ]
    passages += [(*child, False) for child in listed]
    scored = sorted(
        (not exact, -score, uri, text.position, text, template)
        for uri, text, exact, template in passages
        if (score := ranking.score(query, text.title, text.about, text.text))
    )
    hits: dict[str, Hit] = {}
    for _, _, uri, position, text, template in scored:
        if uri not in hits and len(hits) < RESULTS:
            start, snippet = ranking.snippet(query.weights, [text.text, text.about])
            hits[uri] = Hit(uri, text.title, snippet, position + start, template)
    return list(hits.values())
