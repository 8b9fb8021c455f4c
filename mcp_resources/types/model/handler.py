"""The ``model`` type: rows of an allowed Django model."""

from collections.abc import Hashable, Iterator, Mapping
from operator import not_
from typing import Annotated, Any

import orjson
from django.core.exceptions import FieldError, ValidationError
from django.db import DatabaseError, transaction
from django.db.models import BooleanField, F
from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf
from mcp_resources.core.exceptions import InvalidConfig, InvalidParams, NotFound
from mcp_resources.db import keysets
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import Choices
from mcp_resources.handlers.content import Child, Contents
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.protocol.converters import spell
from mcp_resources.protocol.fields import Metadata
from mcp_resources.types import tables
from mcp_resources.types.model import indexing
from mcp_resources.types.model.allowed_models import allowed_models
from mcp_resources.types.model.selection import Selection

_SUGGESTIONS = 1000
# A changed row is announced under every subset and order of these, so their number is capped.
_OPTIONAL_VARIABLES = 4


def _choices() -> list[tuple[str, str]]:
    return [(each.model._meta.label,) * 2 for each in allowed_models().values()]


def _title_paths(selection: Selection) -> list[str]:
    """The column that a list takes its titles from, if each URI names one row."""
    return [selection.title.path] if selection.title and selection.unique_key else []


@register("model", label=_("Django model"), description=_("Rows of one of this site's models."))
class ModelHandler(ResourceHandler):
    indexed = True
    index_interval = 60
    cites = True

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
        title: str = Field(
            default="",
            # So that a version from before this field keeps its digest.
            exclude_if=not_,
            description="For a template: the field that names a row in lists and in search.",
        )
        filter: dict[str, Any] = Field(
            default={},
            description="Only the rows that match. A name is a field, or a Django lookup such as "
            "price__gte. For one such as status__in, separate the values with commas.",
        )

    def read(self, ctx: ReadContext) -> str | Contents:
        selection = Selection.of(ctx)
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
        selection = Selection.of(ctx)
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
        selection = Selection.of(ctx)
        rows, paths = selection.listed(ctx), selection.key_paths
        if key is not None:
            rows = keysets.after(rows, paths, selection.parse_key(key))
        titles = _title_paths(selection)
        for values in keysets.ordered(rows, paths).values_list(*paths, *titles).distinct()[:limit]:
            texts = list(map(spell, values[: len(paths)]))
            child = selection.child(ctx, texts, values[-1] if titles else None)
            yield orjson.dumps(texts).decode(), child

    def index(self, ctx: ReadContext, only: Mapping[str, dict[str, Any]] | None) -> Iterator[Child]:
        return indexing.children(ctx, Selection.of(ctx), only)

    def list_fingerprint(self, ctx: ReadContext) -> str:
        selection = Selection.of(ctx)
        return keysets.digest(selection.listed(ctx), selection.key_paths + _title_paths(selection))

    def list_audience(self, ctx: ReadContext) -> Hashable:
        allowed = allowed_models().get(ctx.config.model.lower())
        return None if allowed is not None and allowed.rows is None else ctx.principal

    def exists(self, ctx: ReadContext) -> bool:
        selection = Selection.of(ctx)
        rows = selection.rows(ctx, ctx.params)
        return not selection.is_one_row(ctx) or rows.exists()

    def fingerprint(self, ctx: ReadContext) -> int | None:
        # Callers with different rows share a table's URI, and a large transaction touches every
        # URI. Neither may tell a caller of another's rows.
        selection = Selection.of(ctx)
        per_caller = selection.allowed.rows is not None or conf.current().HANDLER_CONTEXT
        if not per_caller and (not selection.filter or selection.is_one_row(ctx)):
            return None
        rows = selection.values(selection.rows(ctx, ctx.params), tables.rows_wanted())
        return hash(tuple(hash(repr(row)) for row in rows))

    def check(self, definition: Definition) -> None:
        selection = Selection.checked(definition.config, definition.template)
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
