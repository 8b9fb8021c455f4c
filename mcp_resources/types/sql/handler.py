"""The ``sql`` type: a read-only query on an allowed database."""

import re
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Annotated, Any

from django.db import connections
from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from mcp_resources.core import conf
from mcp_resources.core.exceptions import InvalidConfig, ReadError, TimedOut
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import Choices, LongText, check_variables
from mcp_resources.handlers.content import Contents
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.protocol.fields import Metadata
from mcp_resources.types import tables
from mcp_resources.types.sql import sqlite_comparisons

_VARIABLE = re.compile(r"%%|%\(([\w.]+)\)s")
_QUOTED = re.compile(r"""--[^\n]*|/\*.*?(?:\*/|\Z)|"[^"]*"|'[^']*'""", re.DOTALL)
_NULL_TEST = re.compile(r"\s+IS\s+(?:NOT\s+)?NULL\b", re.IGNORECASE)
_VENDORS = ("sqlite", "postgresql")


def _choices() -> list[tuple[str, str]]:
    return [(alias, alias) for alias in conf.current().SQL_DATABASES]


@register("sql", label=_("SQL query"), description=_("The rows of a read-only query."))
class SqlHandler(ResourceHandler):
    class Config(BaseModel):
        database: Annotated[str, Choices(_choices)]
        query: LongText = Field(
            min_length=1,
            description="One SELECT. Write %(name)s, with no quotes, for a template's variable.",
        )

        @field_validator("query")
        @classmethod
        def _check_comparisons(cls, query: str, info: ValidationInfo) -> str:
            # Only a typed query has no context. One that is stored or was exported stays valid.
            alias = info.data.get("database", "")
            if info.context or alias not in connections or connections[alias].vendor != "sqlite":
                return query
            # SQLite refuses a query that is nested so deeply, when it is checked.
            with suppress(RecursionError):
                if sqlite_comparisons.compares_unseen(_VARIABLE.sub(" ?1 ", query)):
                    raise ValueError(
                        "At USING, NATURAL JOIN, INTERSECT, EXCEPT or a subquery of several "
                        "columns, SQLite cannot tell whether a variable is a number. Compare it "
                        "with =, or write CAST(%(name)s AS numeric) or CAST(%(name)s AS text)."
                    )
            return query

    @property
    def shared(self) -> bool:  # type: ignore[override]
        # A site's context can point one alias at another tenant for each caller.
        return not conf.current().HANDLER_CONTEXT

    def read(self, ctx: ReadContext) -> Contents:
        seconds = min(ctx.remaining, conf.current().SQL_TIMEOUT)
        with _select(ctx.config, ctx.params, tables.rows_wanted(), seconds) as (columns, rows):
            return tables.table(ctx, columns, rows)

    def check(self, definition: Definition) -> None:
        config = definition.config
        check_variables(_names(config.query), definition.template, "query")
        if any(map(_names, _QUOTED.findall(config.query))):
            message = translate("A variable cannot be in quotes or a comment. Join text with ||.")
            raise InvalidConfig(message, "query")
        try:
            _engine(config.database)
        except ReadError as error:
            raise InvalidConfig(str(error), "database") from None
        # A template gets no trial read, so have the database plan the query.
        try:
            with _select(config, {}, 0, conf.current().SQL_TIMEOUT):
                pass
        except ReadError as error:
            raise InvalidConfig(str(error), "query") from None

    def describe(self, definition: Definition) -> Metadata:
        return Metadata(mime_type="application/json")

    def back_end(self, config: Any) -> Hashable:
        return str(config.database)


def _names(query: str) -> list[str]:
    return list(dict.fromkeys(filter(None, _VARIABLE.findall(query))))


def _engine(alias: str) -> Any:
    if alias not in conf.current().SQL_DATABASES or alias not in connections:
        raise ReadError(f'The SQL_DATABASES setting does not allow the database "{alias}".')
    if (vendor := connections[alias].vendor) not in _VENDORS:
        raise ReadError(f'Queries run on SQLite and PostgreSQL, and "{alias}" is {vendor}.')
    if connections[alias].Database.__name__ == "psycopg2":  # type: ignore[attr-defined]
        raise ReadError("Queries need psycopg 3, which binds their values on the server.")
    return import_module(f"{__package__}.{vendor}")


@contextmanager
def _select(
    config: Any, params: Mapping[str, Any], limit: int, seconds: float
) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The columns and at most ``limit`` rows. Values reach the database apart from the query."""
    engine = _engine(config.database)
    numbers: dict[tuple[str, bool], int] = {}

    def number(found: re.Match[str]) -> str:
        if found[1] is None:
            return "%"
        # PostgreSQL takes a value's type from its use, and IS NULL gives it none. So that use is
        # bound apart, as text, and the others keep their columns' types.
        tested = _NULL_TEST.match(config.query, found.end()) is not None
        marker = f"{engine.MARKER}{numbers.setdefault((found[1], tested), len(numbers) + 1)}"
        return f"CAST({marker} AS text)" if tested else marker

    query = _VARIABLE.sub(number, config.query)
    given = (params.get(name) for name, _tested in numbers)
    values = ["/".join(each) if isinstance(each, list) else each for each in given]
    deadline = time.monotonic() + seconds
    try:
        with engine.select(connections[config.database], query, values, limit, deadline) as found:
            if twice := [name for name, count in Counter(found[0]).items() if count > 1]:
                raise ReadError(f'Two columns are named "{twice[0]}". Rename one with AS.')
            yield found
    except TimeoutError:
        raise TimedOut(round(seconds, 1)) from None
