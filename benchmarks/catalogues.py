"""The corpus as entries of our catalogue."""

from collections.abc import Iterator
from typing import Any

from benchmarks import corpus


def entry(address: str, type: str = "text", **config: Any) -> dict[str, Any]:
    """An entry in the catalogue file's shape."""
    key = "uriTemplate" if "{" in address else "uri"
    return {key: address, "name": address, "type": type, "config": config}


def documents(numbers: range) -> Iterator[dict[str, Any]]:
    for number in numbers:
        document = entry(corpus.document_uri(number), text=corpus.text(number))
        yield document | corpus.document_fields(number) | {"tags": [f"part-{number % 20}"]}


def templates(numbers: range) -> Iterator[dict[str, Any]]:
    for number in numbers:
        yield entry(corpus.template(number), text=corpus.page("{{ name }}"))
