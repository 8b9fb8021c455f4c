"""The manual's page of settings keeps up with the code."""

import re
from dataclasses import fields

from mcp_resources.core.conf import Settings
from tests.support.servers import ROOT

UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def test_every_setting_has_a_row_and_each_limit_its_default():
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", page, re.MULTILINE))
    assert set(rows) == {key.name for key in fields(Settings)}
    for key in fields(Settings):
        if key.type in (int, float):
            number, _, unit = rows[key.name].replace(",", "").partition(" ")
            assert float(number) * UNITS.get(unit, 1) == key.default
