"""The ``model`` type: rows of an allowed Django model."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from typing import Annotated, Any

import orjson
from django.core.exceptions import FieldError, ValidationError
from django.db import DatabaseError, transaction
from django.db.models import BooleanField, CharField, F, QuerySet, TextField
from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf
from mcp_resources.core.access import Principal
from mcp_resources.core.exceptions import InvalidConfig, InvalidParams, NotFound, ReadError
from mcp_resources.db import keysets
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import Choices
from mcp_resources.handlers.content import Child, Contents
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.protocol.converters import spell
from mcp_resources.protocol.fields import Metadata
from mcp_resources.protocol.templates import Template
from mcp_resources.types import tables
from mcp_resources.types.model.allowed_models import AllowedModel, Column, allowed_models

_BATCH = 200
_SUGGESTIONS = 1000
# A changed row is announced under every subset and order of these, so their number is capped.
_OPTIONAL_VARIABLES = 4


def _choices() -> list[tuple[str, str]]:
    return [(each.model._meta.label,) * 2 for each in allowed_models().values()]


@dataclass(frozen=True)
class _Selection:
    """What an entry selects, checked against the current settings."""

    allowed: AllowedModel
    columns: list[Column]
    keys: dict[str, Column]
    filter: dict[str, Any]
    filters_many: bool

    @classmethod
    def checked(cls, config: Any, template: Template | None) -> "_Selection":
        allowed = allowed_models().get(config.model.lower())
        if allowed is None:
            message = translate('The MODELS setting does not allow "%s".') % config.model
            raise InvalidConfig(message, "model")
        filtered = [allowed.column(path, "filter", lookups=True) for path in config.filter]
        return cls(
            allowed,
            [allowed.column(path, "fields") for path in config.fields or allowed.columns],
            allowed.keys(template.variables if template else [], config.lookup),
            {path: _operand(path, value) for path, value in config.filter.items()},
            any(column.many for column in filtered),
        )

    @classmethod
    def of(cls, ctx: ReadContext) -> "_Selection":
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
        """Each row's columns. A to-many relation costs a query for each batch of rows."""
        single = [column.path for column in self.columns if not column.many]
        many = [column for column in self.columns if column.many]
        ordered = rows if rows.ordered else rows.order_by("pk")
        found = ordered.values("pk", *single)[:limit]
        remaining = found.iterator(_BATCH) if limit > _BATCH else iter(found)
        while batch := list(islice(remaining, _BATCH)):
            keys = [row["pk"] for row in batch]
            lists = _related_values(rows.model._base_manager.using(rows.db), keys, many)
            for row in batch:
                row |= {column.path: lists.get((row["pk"], column.path), []) for column in many}
                yield [row[column.path] for column in self.columns]


@register("model", label=_("Django model"), description=_("Rows of one of this site's models."))
class ModelHandler(ResourceHandler):
    class Config(BaseModel):
        model: Annotated[str, Choices(_choices)]
        fields: list[str] = Field(
            default=[], description="The fields to show. With none, all that the site allows."
        )
        lookup: str = Field(
            default="",
            description="For a template: the field that its variable holds. "
            "With none, each variable is named after its field.",
        )
        filter: dict[str, Any] = Field(
            default={},
            description="Only the rows that match. A name is a field, or a Django lookup such as "
            "price__gte. For one such as status__in, separate the values with commas.",
        )

    def read(self, ctx: ReadContext) -> str | Contents:
        selection = _Selection.of(ctx)
        rows = selection.rows(ctx, ctx.params)
        names = [column.path for column in selection.columns]
        if not selection.is_one_row(ctx):
            return tables.table(ctx, names, selection.values(rows, tables.rows_wanted()))
        row = next(selection.values(rows, 1), None)
        if row is None:
            raise NotFound
        if tables.wants_csv(ctx.mime_type):
            return tables.table(ctx, names, [row])
        return tables.record(names, row)

    def complete(self, ctx: ReadContext, variable: str, value: str) -> list[str]:
        selection = _Selection.of(ctx)
        path, field = selection.keys[variable].path, selection.keys[variable].field
        known = {name: text for name, text in ctx.params.items() if text and name != variable}
        if "\x00" in value:
            return []
        try:
            rows = selection.rows(ctx, known)
        except (NotFound, InvalidParams):
            return []
        # F() is needed: by name, a foreign key lacks this lookup and sorts as its model does.
        if not isinstance(field, BooleanField):
            rows = rows.filter(field.get_lookup("istartswith")(F(path), value))
        found = rows.order_by(F(path)).values_list(path, flat=True).distinct()[:_SUGGESTIONS]
        spellings = (spell(each) for each in found if each not in (None, ""))
        return [each for each in spellings if each.casefold().startswith(value.casefold())]

    def list_after(
        self, ctx: ReadContext, key: str | None, limit: int
    ) -> Iterator[tuple[str, Child]]:
        selection = _Selection.of(ctx)
        rows, paths = selection.listed(ctx), selection.key_paths
        if key is not None:
            rows = keysets.after(rows, paths, _parse_key(selection, key))
        for values in keysets.ordered(rows, paths).values_list(*paths).distinct()[:limit]:
            texts = list(map(spell, values))
            uri = ctx.expand(**dict(zip(selection.keys, texts, strict=True)))
            # Not str(row), which may show a field that is not allowed.
            yield orjson.dumps(texts).decode(), Child(uri, " ".join(texts), mime_type=ctx.mime_type)

    def list_fingerprint(self, ctx: ReadContext) -> str:
        selection = _Selection.of(ctx)
        return keysets.digest(selection.listed(ctx), selection.key_paths)

    def list_audience(self, config: Any, principal: Principal) -> Hashable:
        allowed = allowed_models().get(config.model.lower())
        return None if allowed is not None and allowed.rows is None else principal

    def exists(self, ctx: ReadContext) -> bool:
        selection = _Selection.of(ctx)
        rows = selection.rows(ctx, ctx.params)
        return not selection.is_one_row(ctx) or rows.exists()

    def fingerprint(self, ctx: ReadContext) -> int | None:
        # Callers with different rows share a table's URI, and a large transaction touches every
        # URI. Neither may tell a caller of another's rows.
        selection = _Selection.of(ctx)
        per_caller = selection.allowed.rows is not None or conf.current().HANDLER_CONTEXT
        if not per_caller and (not selection.filter or selection.is_one_row(ctx)):
            return None
        rows = selection.values(selection.rows(ctx, ctx.params), tables.rows_wanted())
        return hash(tuple(hash(repr(row)) for row in rows))

    def check(self, definition: Definition) -> None:
        selection = _Selection.checked(definition.config, definition.template)
        template = definition.template
        if template and len(template.variables) - len(template.required) > _OPTIONAL_VARIABLES:
            message = translate("The address can have at most %d optional variables.")
            raise InvalidConfig(message % _OPTIONAL_VARIABLES)
        rows = selection.allowed.model._base_manager
        try:
            with transaction.atomic(rows.db):
                rows.filter(**selection.filter).exists()
        except DatabaseError:
            raise InvalidConfig(translate("The database refuses this filter."), "filter") from None
        except (FieldError, ValidationError, ValueError, TypeError) as error:
            message = " ".join(getattr(error, "messages", [str(error)]))
            raise InvalidConfig(message, "filter") from None

    def describe(self, definition: Definition) -> Metadata:
        return Metadata(mime_type="application/json")

    def back_end(self, config: Any) -> Hashable:
        return str(config.model).lower()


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


def _parse_key(selection: _Selection, key: str) -> list[Any]:
    """The values in a key of ``list_after``, which has been through a client's hands."""
    try:
        pairs = zip(selection.keys.items(), orjson.loads(key), strict=True)
        return [_parse(column, name, text) for (name, column), text in pairs]
    except (ValueError, TypeError, NotFound):
        raise InvalidParams("The cursor does not fit this template.") from None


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
