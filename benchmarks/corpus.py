"""The documents that every server under test is given."""

import random
from functools import cache

DOCUMENTS = 1000
TEMPLATES = 100
MIB = 1024 * 1024

_WORDS = (
    *("the", "policy", "applies", "to", "every", "invoice", "that", "a", "customer", "sends"),
    *("within", "thirty", "days", "café", '"quoted"', "and", "of", "report.\n\n", "Zürich", "is"),
)


def text(seed: object, size: int = 2048) -> str:
    """Prose of about this many bytes, with line breaks, quotes and accents to escape."""
    return " ".join(random.Random(str(seed)).choices(_WORDS, k=size // 5))[:size]


def document_uri(number: int) -> str:
    return f"docs://handbook/page-{number}.md"


def document_fields(number: int) -> dict[str, str]:
    """The name, title and description of a document."""
    return {
        "name": f"page-{number}",
        "title": f"Handbook page {number}",
        "description": f"What the handbook says on its page {number}.",
    }


def template(number: int) -> str:
    return f"records://table-{number}/{{name}}"


@cache
def _body() -> str:
    return text("template", 2000)


def page(name: str) -> str:
    """What every template gives for a value."""
    return f"# {name}\n{_body()}"


@cache
def large_text() -> str:
    return text("large", MIB)


@cache
def large_blob() -> bytes:
    return random.Random(0).randbytes(MIB)
