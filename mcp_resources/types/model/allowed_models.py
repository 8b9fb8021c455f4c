"""The ``MODELS`` setting: the models, fields and rows that the ``model`` type may serve.

``django.setup()`` imports this module, so it needs nothing but Django.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from operator import methodcaller
from typing import Any

from django.apps import apps
from django.core.exceptions import FieldDoesNotExist, ImproperlyConfigured
from django.db import models
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from mcp_resources.core import conf
from mcp_resources.core.exceptions import InvalidConfig
from mcp_resources.types.private_tables import is_private

# Each value of these has one spelling, so a row has one URI.
_KEY_FIELDS = (
    *(models.IntegerField, models.CharField, models.TextField, models.UUIDField),
    *(models.DateField, models.BooleanField, models.GenericIPAddressField),
)
_TEXT_FIELDS = (models.CharField, models.TextField, models.BinaryField)


@dataclass(frozen=True)
class Column:
    """A field of a model, or of one that it is related to, such as ``customer__name``."""

    steps: tuple[Any, ...]

    @classmethod
    def at_start_of(cls, model: type[models.Model], path: str) -> "Column":
        """The fields that a path starts with. What is left of it is a lookup, or a mistake."""
        steps = []
        with suppress(FieldDoesNotExist):
            for name in path.split("__"):
                steps.append(model._meta.pk if name == "pk" else model._meta.get_field(name))
                if not isinstance(related := steps[-1].related_model, type):
                    break
                model = related
        return cls(tuple(steps))

    @property
    def path(self) -> str:
        """The name that querysets know it by."""
        return "__".join(step.name for step in self.steps)

    @property
    def field(self) -> Any:
        """The field that holds the value. For a foreign key, that is the one it points at."""
        field = self.steps[-1]
        while field.is_relation:
            field = field.target_field
        return field

    @property
    def relations(self) -> tuple[str, ...]:
        """The path of each to-many relation that it follows."""
        return tuple(
            Column(self.steps[:length]).path
            for length, step in enumerate(self.steps, 1)
            if step.one_to_many or step.many_to_many
        )

    @property
    def many(self) -> bool:
        """Whether a row can have several values."""
        return bool(self.relations)

    @property
    def unique(self) -> bool:
        """Whether no two rows have the same value."""
        return all(step.one_to_one or getattr(step, "unique", False) for step in self.steps)

    @property
    def is_key(self) -> bool:
        """Whether a URI can name rows by it."""
        kind = self.field
        exact = isinstance(kind, _KEY_FIELDS) and not isinstance(kind, models.DateTimeField)
        return exact and not self.many


@dataclass(frozen=True)
class AllowedModel:
    """One item of ``MODELS``."""

    model: type[models.Model]
    columns: Mapping[str, Column]
    rows: Callable[[Any], Any] | str | None
    url: Callable[[Any], Any] | str | None

    def column(self, path: str, config_field: str, *, lookups: bool = False) -> Column:
        """The allowed column that a path names, or ``InvalidConfig``."""
        column = Column.at_start_of(self.model, path)
        whole = lookups or len(column.steps) == len(path.split("__"))
        if not whole or column.path not in self.columns:
            message = _('"%(path)s" is not an allowed field. Use one of: %(allowed)s.')
            names = {"path": path, "allowed": ", ".join(self.columns)}
            raise InvalidConfig(message % names, config_field)
        return column

    def keys(self, variables: list[str], lookup: str) -> dict[str, Column]:
        """The column that each of a template's variables is compared with."""
        if lookup and len(variables) != 1:
            message = _("A lookup needs an address with one variable. Name several after fields.")
            raise InvalidConfig(message, "lookup")
        keys = {name: self.column(lookup or name, "lookup") for name in variables}
        for column in keys.values():
            if not column.is_key:
                message = _('"%s" cannot name a row: use text, a whole number, a UUID or a date.')
                raise InvalidConfig(message % column.path, "lookup")
        return keys

    def visible(self, ctx: Any) -> "models.QuerySet[Any]":
        """The rows that this caller may see."""
        if self.rows is None:
            return self.model._default_manager.all()
        if ctx.indexing:  # The index holds every caller's rows, and a hit is read again.
            return self.model._base_manager.all()
        rows = _function(self.rows)(ctx)
        if not isinstance(rows, models.QuerySet) or not issubclass(rows.model, self.model):
            label = self.model._meta.label
            raise ImproperlyConfigured(f'The "rows" of {label} must return a queryset of it.')
        return rows.all()

    def pages(self, rows: "models.QuerySet[Any]") -> dict[Any, str]:
        """The address of each row's own page, by primary key, if the site cites those."""
        return {row.pk: _function(self.url)(row) for row in rows} if self.url else {}


def _function(given: Callable[[Any], Any] | str) -> Callable[[Any], Any]:
    # Imported late, since the function's module may import what start-up should not.
    return import_string(given) if isinstance(given, str) else given


@cache
def allowed_models() -> dict[str, AllowedModel]:
    """Each allowed model by its lower-case label. Raises ``ImproperlyConfigured``."""
    allowed = {}
    for label, rule in conf.current().MODELS.items():
        try:
            each = _parse(apps.get_model(label), rule)
        except (LookupError, ValueError) as error:
            raise ImproperlyConfigured(f"MCP_RESOURCES['MODELS'][{label!r}]: {error}") from None
        allowed[each.model._meta.label_lower] = each
    return allowed


def _parse(model: type[models.Model], rule: Any) -> AllowedModel:
    rule = rule if isinstance(rule, Mapping) else {"fields": rule}
    paths, rows = rule.get("fields"), rule.get("rows")
    # A misspelt "rows" would show every caller every row.
    if unknown := rule.keys() - {"fields", "rows", "url"}:
        raise ValueError(f'There is no key {min(unknown)!r}. Use "fields", "rows" or "url".')
    if not (paths and isinstance(paths, list | tuple)):
        raise ValueError('List the fields, as in {"fields": ["id", "name"]}.')
    if "rows" in rule and not (callable(rows) or (rows and isinstance(rows, str))):
        raise ValueError('"rows" must be a function, or its dotted path.')
    if (url := rule.get("url") or None) is True:
        if not hasattr(model, "get_absolute_url"):
            raise ValueError('"url": True needs get_absolute_url(). Add it, or give a function.')
        url = methodcaller("get_absolute_url")
    elif not (url is None or callable(url) or isinstance(url, str)):
        raise ValueError('"url" must be True, a function, or its dotted path.')
    columns = [_column(model, str(path)) for path in paths]
    return AllowedModel(model, {column.path: column for column in columns}, rows, url)


def _column(model: type[models.Model], path: str) -> Column:
    column = Column.at_start_of(model, path)
    generic = any(step.is_relation and step.related_model is None for step in column.steps)
    if generic or len(column.steps) != len(path.split("__")):
        raise ValueError(f'"{path}" is not a field in the database.')
    for reached in (model, *(step.related_model for step in column.steps if step.is_relation)):
        if is_private(reached):
            raise ValueError(f"{reached._meta.label} is private, and is never served.")
    field = column.field
    if isinstance(field, _TEXT_FIELDS) and "password" in f"{field.name} {field.column}".lower():
        raise ValueError(f'"{path}" holds a password, and is never served.')
    return column
