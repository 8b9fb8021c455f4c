"""The search engine: it indexes items and ranks them, and knows nothing of the catalogue.

The database holds each passage with its terms and its embedding. Each process keeps an inverted
copy in memory, so both databases rank alike and a search scores every match.
"""

from mcp_resources.search.engine import upkeep
from mcp_resources.search.engine.analysis import languages
from mcp_resources.search.engine.embeddings import uses_meaning
from mcp_resources.search.engine.excerpts import Excerpt
from mcp_resources.search.engine.items import Item
from mcp_resources.search.engine.matches import Match
from mcp_resources.search.engine.passages import split
from mcp_resources.search.engine.postings import Prepared, prepare
from mcp_resources.search.engine.searching import search
from mcp_resources.search.engine.segments import Unstored
from mcp_resources.search.engine.store import counts, put, remove, stamps, stored
from mcp_resources.search.engine.upkeep import Status, load_model, status, warm

__all__ = [
    "Excerpt",
    "Item",
    "Match",
    "Prepared",
    "Status",
    "Unstored",
    "counts",
    "languages",
    "load_model",
    "prepare",
    "put",
    "remove",
    "search",
    "split",
    "stamps",
    "status",
    "stored",
    "upkeep",
    "uses_meaning",
    "warm",
]
