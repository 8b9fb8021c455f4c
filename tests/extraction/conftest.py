import pytest

from tests.support.sources import read_here


@pytest.fixture
def here(monkeypatch):
    read_here(monkeypatch)
