import pytest


@pytest.fixture(autouse=True)
def _commits(transactional_db):
    """Entries are indexed on commit."""
