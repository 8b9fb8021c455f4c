import pytest

from mcp_resources.catalogue import audit_trail
from tests.teams.operators import Operator


@pytest.fixture(autouse=True)
def _one_minute(monkeypatch):
    """Keep the clock from passing into another minute, which would split a counted row."""
    real = audit_trail.time
    started = real()
    monkeypatch.setattr(audit_trail, "time", lambda: started // 60 * 60 + (real() - started) / 100)


@pytest.fixture
def trail(server):
    """These fields of the rows that the API gives an auditor, after the server has saved them."""
    everything = Operator("auditor", manages_all=True)

    def trail(*fields, query="", to=everything):
        server.reset()
        rows = to.api("GET", f"audit/?{query}")["results"]
        return sorted((tuple(row[field] for field in fields) for row in rows), key=str)

    return trail
