"""nDCG@10 beside ``bm25s``: ``python -m benchmarks.relevance FOLDER [--model NAME]``.

Each ``*.json.gz`` in the folder is a collection, of ``documents`` (``id``, ``title`` and ``text``)
and ``queries`` (``query``, and the ids that are ``relevant``). A name that ends in ``-de`` or the
like gives its language, and any other is English. The documents are published as entries, and
each query goes through a server's ``search`` tool.
"""

import argparse
import asyncio
import gzip
import json
import logging
import math
import os
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import bm25s
import Stemmer

from benchmarks import harness
from benchmarks.load import Websocket

DEPTH = 10
# With meaning: of BM25 in English, and of words alone in a language that the model may not know.
GAIN, NO_LOSS = 1.10, 0.99
# Past this, BM25 leaves no room for that gain.
CEILING = 0.9

Collection = dict[str, list[dict[str, Any]]]


def ndcg(rankings: list[list[str]], collection: Collection) -> float:
    def of_query(ranking: list[str], query: dict[str, Any]) -> float:
        gains = [1 / math.log2(place + 2) for place in range(DEPTH)]
        found = (gain for gain, id in zip(gains, ranking, strict=False) if id in query["relevant"])
        return sum(found) / sum(gains[: len(query["relevant"])])

    return statistics.mean(map(of_query, rankings, collection["queries"]))


def baseline(collection: Collection, language: str) -> float:
    """The best that ``bm25s`` does, stemmed, with or without its stop words and the titles."""

    def tokenize(texts: list[str], stop_words: str | None) -> Any:
        stemmer = None
        if language in ("zh", "ja"):
            # It has no tokenizer for these, so it gets the usual pairs of characters.
            pairs = r"(?=([\u3040-\u9fff]{2}))|([a-zA-Z0-9]+)"
            texts = [" ".join(map("".join, re.findall(pairs, text))) for text in texts]
        else:
            stemmer = Stemmer.Stemmer(language)
        return bm25s.tokenize(texts, stopwords=stop_words, stemmer=stemmer, show_progress=False)

    documents, scores = collection["documents"], []
    for stop_words in (None, language):
        for form in ("{text}", "{title} {text}"):
            retriever = bm25s.BM25()
            texts = [form.format(**each) for each in documents]
            retriever.index(tokenize(texts, stop_words), show_progress=False)
            asked = tokenize([each["query"] for each in collection["queries"]], stop_words)
            found, _ = retriever.retrieve(asked, k=DEPTH, show_progress=False)
            scores.append(ndcg([[documents[n]["id"] for n in row] for row in found], collection))
    return max(scores)


def publish(name: str, collection: Collection) -> None:
    """Make this collection the whole catalogue."""
    from django.core.management import call_command

    call_command("flush", interactive=False, verbosity=0)
    harness.publish(
        {
            "uri": f"docs://{name}/{each['id']}",
            "name": f"d{number}x",
            "title": each["title"][:255],
            "type": "text",
            "config": {"text": each["text"] or " "},
        }
        for number, each in enumerate(collection["documents"])
    )


async def ask(port: int, token: str, collection: Collection) -> list[list[str]]:
    client, rankings = await Websocket.open(port, [token]), []
    for each in collection["queries"]:
        reply = await client.call("tools/call", name="search", arguments={"query": each["query"]})
        rankings.append([r["id"].rpartition("/")[2] for r in reply["structuredContent"]["results"]])
    await client.close()
    return rankings


def ours(collection: Collection, token: str, language: str, model: str = "") -> float:
    settings = {"MCP_SEARCH_LANGUAGES": language, "MCP_SEARCH_MODEL": model}
    harness.manage("mcp_reindex", **settings)
    with harness.Server(**settings) as server:
        return ndcg(asyncio.run(ask(server.port, token, collection)), collection)


def measure(path: Path, model: str | None) -> list[str]:
    name = path.name.removesuffix(".json.gz")
    language = match[1] if (match := re.search(r"-([a-z]{2})$", name)) else "en"
    collection = json.loads(gzip.decompress(path.read_bytes()))
    publish(name, collection)
    (token,) = harness.tokens()
    bm25, words = baseline(collection, language), ours(collection, token, language)
    row = [name, f"{bm25:.3f}", f"{words:.3f}", harness.verdict(f"{name} by words", words >= bm25)]
    if model:
        both = ours(collection, token, language, model)
        target = GAIN * bm25 if language == "en" and bm25 < CEILING else NO_LOSS * words
        row += [f"{both:.3f}", f"{target:.3f}", harness.verdict(f"{name}, meaning", both >= target)]
    print(*row, file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=os.environ.get("COLLECTIONS"))
    parser.add_argument("--model", default=os.environ.get("MCP_SEARCH_MODEL"))
    arguments = parser.parse_args()
    if not (paths := sorted(arguments.folder.glob("*.json.gz")) if arguments.folder else []):
        parser.error("Name a folder of *.json.gz collections, here or in COLLECTIONS.")
    logging.getLogger("bm25s").setLevel(logging.WARNING)
    with harness.scratch_site():
        rows = [measure(path, arguments.model) for path in paths]
        columns = ("Collection", "bm25s", "Words", "Met", "With meaning", "Target", "Met")
        harness.table(f"nDCG@{DEPTH} on {harness.database()}", columns[: len(rows[0])], rows)
    harness.finish()


if __name__ == "__main__":
    main()
