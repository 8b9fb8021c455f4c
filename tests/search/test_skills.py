"""Hosts that have only tools find skills by search."""

import pytest

from tests.support import bundles
from tests.support.bundles import skill
from tests.support.tools import found, reindex


@pytest.mark.parametrize("limit", [1, 10])
def test_a_skill_is_found_by_its_description_and_its_instructions_come_first(limit):
    files = {f"pdf/invoices-{n}.md": "# Invoices\n\nInvoices, invoices." for n in range(3)}
    files["pdf/SKILL.md"] = skill("pdf", "Reads and writes forms, letters, reports and invoices.")
    files["pdf/fonts.md"] = "Kerning."
    bundles.publish(files, "skill://{+path}", skills=True)
    reindex()
    results = found("invoices", limit=limit)
    assert (results[0], len(results)) == ("skill://pdf/SKILL.md", min(limit, 4))
    assert found("letters") == ["skill://pdf/SKILL.md"]
    assert found("kerning") == ["skill://pdf/fonts.md"]
