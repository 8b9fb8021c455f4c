import pytest

from tests.teams.operators import Team


@pytest.fixture
def ruby(db):
    return Team("ruby")


@pytest.fixture
def jade(db):
    return Team("jade")
