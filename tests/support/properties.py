"""What property tests share."""

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def joined(*pieces, max_size=12):
    """Text made of these pieces, which reaches a parser's corners sooner than any text does."""
    return st.lists(st.sampled_from(pieces), max_size=max_size).map("".join)
