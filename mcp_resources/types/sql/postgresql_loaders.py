"""Load the PostgreSQL values that psycopg's Python types would round, merge or refuse."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.pq import Format
from psycopg.types.multirange import MultirangeInfo
from psycopg.types.range import RangeInfo
from psycopg.types.string import TextLoader

from mcp_resources.types.tables import RawJson

_STRING_OR_SPACE = re.compile(r'("(?:[^"\\]++|\\.)*+")|\s+')
_INTERVAL = re.compile(
    r"(?:(\S+) years? ?)?(?:(\S+) mons? ?)?(?:(\S+) days? ?)?(?:([-+]?)(\d+):(\d+):([\d.]+))?"
)


class _JsonLoader(Loader):
    """Parsing would round a long number, and drop a repeated key."""

    def load(self, data: Buffer) -> RawJson:
        return RawJson(_STRING_OR_SPACE.sub(r"\1", str(data, "utf-8")))


class _IntervalLoader(Loader):
    """ISO 8601. A ``timedelta`` would make a month the same as 30 days."""

    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        if not (found := _INTERVAL.fullmatch(text)):
            return text
        years, months, days, sign, *clock = found.groups("0")
        date = _amounts([years, months, days], "YMD")
        time = _amounts([sign.strip("0") + each for each in clock], "HMS")
        return f"P{date}T{time}" if time else f"P{date or 'T0S'}"


def register(adapters: AdaptersMap) -> None:
    """Use these loaders for one cursor. Arrays of these types follow."""
    for name in ("json", "jsonb"):
        adapters.register_loader(name, _JsonLoader)
    adapters.register_loader("interval", _IntervalLoader)
    for info in adapters.types:
        if isinstance(info, RangeInfo | MultirangeInfo):
            adapters.register_loader(info.oid, TextLoader)
    for name in ("date", "time", "timetz", "timestamp", "timestamptz"):
        usual = adapters.get_loader(adapters.types[name].oid, Format.TEXT)
        adapters.register_loader(name, _or_text(usual))


def _amounts(amounts: list[str], units: str) -> str:
    pairs = zip(map(Decimal, amounts), units, strict=True)
    return "".join(f"{amount:f}{unit}" for amount, unit in pairs if amount)


@lru_cache(64)
def _or_text(usual: Any) -> type[Loader]:
    """Python has no ``infinity``, no 24:00, and no year before 1 or after 9999."""

    class OrText(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: Buffer) -> Any:
            try:
                return self._usual.load(data)
            except psycopg.DataError:
                return str(data, "utf-8")

    return OrText
