"""The rows and columns that a ``model`` entry selects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import orjson
from django.core.exceptions import ValidationError
from django.db.models import BooleanField, CharField, F, QuerySet, TextField
from django.utils.translation import gettext as translate

from mcp_resources.core.exceptions import InvalidConfig, InvalidParams, NotFound, ReadError
from mcp_resources.handlers.content import Searchable
from mcp_resources.handlers.context import ReadContext
from mcp_resources.protocol.converters import spell
from mcp_resources.protocol.templates import Template
from mcp_resources.types.model.allowed_models import AllowedModel, Column, allowed_models

_BATCH = 200
_TITLE_CHARACTERS = 255


@dataclass(frozen=True)
class Selection:
    """What an entry selects, checked against the current settings."""

    allowed: AllowedModel
    columns: list[Column]
    keys: dict[str, Column]
    filter: dict[str, Any]
    filters_many: bool
    title: Column | None

    @classmethod
    def checked(cls, config: Any, template: Template | None) -> "Selection":
        allowed = allowed_models().get(config.model.lower())
        if allowed is None:
            message = translate('The MODELS setting does not allow "%s".') % config.model
            raise InvalidConfig(message, "model")
        filtered = [allowed.column(path, "filter", lookups=True) for path in config.filter]
        title = allowed.column(config.title, "title") if config.title else None
        if title and title.many:
            message = translate('A row can have many of "%s". Choose a field with one value.')
            raise InvalidConfig(message % title.path, "title")
        return cls(
            allowed,
            [allowed.column(path, "fields") for path in config.fields or allowed.columns],
            allowed.keys(template.variables if template else [], config.lookup),
            {path: _operand(path, value) for path, value in config.filter.items()},
            any(column.many for column in filtered),
            title,
        )

    @classmethod
    def of(cls, ctx: ReadContext) -> "Selection":
        try:
            return cls.checked(ctx.config, ctx.binding.template)
        except InvalidConfig as error:
            message = f"The site's settings no longer allow this entry's {error.field}."
            raise ReadError(message) from None

    def rows(self, ctx: ReadContext, values: dict[str, Any]) -> "QuerySet[Any]":
        """The caller's rows that have these variables."""
        rows = self.allowed.visible(ctx)
        if self.filters_many:
            # A join would give a row once for each of its matches.
            matches = self.allowed.model._base_manager.filter(**self.filter)
            rows = rows.filter(pk__in=matches.values("pk"))
        else:
            rows = rows.filter(**self.filter)
        for name, text in values.items():
            column = self.keys[name]
            rows = rows.filter(**{column.path: _parse(column, name, text)})
        return rows

    @property
    def key_paths(self) -> list[str]:
        return [column.path for column in self.keys.values()]

    @property
    def unique_key(self) -> str | None:
        """A variable that names one row, if there is one."""
        return next((name for name, column in self.keys.items() if column.unique), None)

    def child(self, ctx: ReadContext, texts: list[str], title: Any = None) -> Searchable:
        """The resource that has these values of its variables."""
        uri = ctx.expand(**dict(zip(self.keys, texts, strict=True)))
        # Not str(row), which may show a field that is not allowed.
        shown = None if title in (None, "") else " ".join(str(title).split())[:_TITLE_CHARACTERS]
        return Searchable(uri, " ".join(texts), title=shown, mime_type=ctx.mime_type)

    def having(self, rows: "QuerySet[Any]", name: str, texts: Iterable[str]) -> "QuerySet[Any]":
        """Those of these rows whose variable is spelled as one of these texts."""
        column, values = self.keys[name], []
        for text in texts:
            with suppress(NotFound, InvalidParams):
                values.append(_parse(column, name, text))
        return rows.filter(**{f"{column.path}__in": values})

    def listed(self, ctx: ReadContext) -> "QuerySet[Any]":
        """The caller's rows that have a URI."""
        rows = self.rows(ctx, {})
        for column in self.keys.values():
            rows = rows.filter(**{f"{column.path}__isnull": False})
            if isinstance(column.field, CharField | TextField):
                rows = rows.exclude(**{column.path: ""})
        return rows

    def is_one_row(self, ctx: ReadContext) -> bool:
        return any(self.keys[name].unique for name in ctx.params)

    def values(self, rows: "QuerySet[Any]", limit: int) -> Iterator[list[Any]]:
        """Each row's columns."""
        return ([row[column.path] for column in self.columns] for row in self.records(rows, limit))

    def records(
        self, rows: "QuerySet[Any]", limit: int | None, extra: Iterable[str] = ()
    ) -> Iterator[dict[str, Any]]:
        """The same by path, with ``extra`` paths. A to-many relation costs a query per batch."""
        single = [column.path for column in self.columns if not column.many]
        many = [column for column in self.columns if column.many]
        ordered = rows if rows.ordered else rows.order_by("pk")
        found = ordered.values(*dict.fromkeys(["pk", *single, *extra]))[:limit]
        remaining = found.iterator(_BATCH) if limit is None or limit > _BATCH else iter(found)
        while batch := list(islice(remaining, _BATCH)):
            keys = [row["pk"] for row in batch]
            lists = _related_values(rows.model._base_manager.using(rows.db), keys, many)
            for row in batch:
                yield row | {each.path: lists.get((row["pk"], each.path), []) for each in many}

    def parse_key(self, key: str) -> list[Any]:
        """The values in a key of ``list_after``, which has been through a client's hands."""
        try:
            pairs = zip(self.keys.items(), orjson.loads(key), strict=True)
            return [_parse(column, name, text) for (name, column), text in pairs]
        except (ValueError, TypeError, NotFound):
            raise InvalidParams("The cursor does not fit this template.") from None


def _operand(path: str, value: Any) -> Any:
    """A filter's value. Given text for a list, Django would take each letter for an item."""
    if isinstance(value, str) and path.endswith(("__in", "__range")):
        return [item.strip() for item in value.split(",")]
    return value


def _parse(column: Column, name: str, text: Any) -> Any:
    """The value that a variable spells."""
    field = column.field
    try:
        value = field.to_python(text.title() if isinstance(field, BooleanField) else text)
    except (ValidationError, TypeError, AttributeError):
        raise InvalidParams(f'"{text}" is not a valid value for {name}.') from None
    # "007" would get past an entry that hides "7", and its subscribers would hear nothing.
    if spell(value) != text or "\x00" in text:
        raise NotFound
    return value


def _related_values(
    rows: "QuerySet[Any]", pks: Sequence[Any], columns: Sequence[Column]
) -> dict[tuple[Any, str], list[Any]]:
    """The list for each of these rows and each column's path, in one query for each relation.

    The lists of one relation line up: the same position is the same related row.
    """
    lists: dict[tuple[Any, str], list[Any]] = {}
    groups: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    for column in columns:
        groups[column.relations].append(column)
    for relations, group in groups.items():
        keys = [f"{relation}__pk" for relation in relations]
        order: list[Any] = []
        for depth, key in enumerate(keys, 1):
            order += [*map(_order, groups.get(relations[:depth], ())), F(key)]
        # To line up with other columns of a relation on the way, it has a list for each row there.
        shared = [
            key
            for relation, key in zip(relations[:-1], keys, strict=False)
            if sum(relation in other for other in groups) > 1
        ]
        paths = [column.path for column in group]
        found = rows.filter(pk__in=pks).values("pk", *keys, *paths).order_by(F("pk"), *order)
        for pk, same_row in groupby(found, itemgetter("pk")):
            joined = list(same_row)
            lists |= {(pk, path): _nested(joined, [*shared, keys[-1]], path) for path in paths}
    return lists


def _order(column: Column) -> Any:
    # By its name, a relation sorts as its model does.
    return column.path if column.steps[-1].is_relation else F(column.path).asc(nulls_last=True)


def _nested(rows: list[Any], keys: list[str], path: str) -> list[Any]:
    key, *deeper = keys
    # An outer join gives a row of nulls where there is no related row.
    present = [row for row in rows if row[key] is not None]
    if not deeper:
        return [row[path] for row in present]
    return [_nested(list(same), deeper, path) for _, same in groupby(present, itemgetter(key))]
