"""Turn the saving and deleting of allowed models' rows into changes of ``model`` entries.

It works from the database alone, so it runs in any process. ``django.setup()`` imports it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, permutations
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.db import connections, transaction
from django.db.models import F, Model, signals
from django.dispatch import receiver

from mcp_resources.core.exceptions import InvalidConfig
from mcp_resources.db.changes import Kind, append_on_commit
from mcp_resources.handlers.notifications import notify_updated
from mcp_resources.models import Entry, Version
from mcp_resources.protocol.converters import spell
from mcp_resources.protocol.templates import Template
from mcp_resources.types.model.allowed_models import AllowedModel, allowed_models

# Past this many rows in one transaction, every model entry counts as changed.
MAX_NAMED_ROWS = 900

Row = dict[str, Any]


class _Route(NamedTuple):
    """How an allowed model's rows are found from a row that they show: ``customer__pk``."""

    label: str
    path: str


_routes: dict[type[Model], set[_Route]] = {}
_connected: list[tuple[Any, Any, Any]] = []
# Only on_commit holds a strong reference to a batch, so a rollback discards it.
_batches: WeakValueDictionary[int, "_Batch"] = WeakValueDictionary()
_template = lru_cache(256)(Template)


class _Batch:
    """The rows that one transaction changed, announced together once it commits."""

    def __init__(self, using: str) -> None:
        self.using = using
        self.key = id(connections[using])
        self.before: defaultdict[str, list[Row]] = defaultdict(list)
        self.touched: defaultdict[_Route, set[Any]] = defaultdict(set)

    def is_full(self) -> bool:
        sizes = (sum(map(len, each.values())) for each in (self.before, self.touched))
        return max(sizes) > MAX_NAMED_ROWS

    def rows(self, route: _Route, pks: Iterable[Any]) -> list[Row]:
        """The values that can name the rows which show these ones."""
        allowed = allowed_models()[route.label]
        keys = [path for path, column in allowed.columns.items() if column.is_key]
        rows = allowed.model._base_manager.using(self.using).filter(**{f"{route.path}__in": pks})
        return list(rows.order_by().values("pk", *keys)[: MAX_NAMED_ROWS + 1])

    def announce(self) -> None:
        _batches.pop(self.key, None)
        labels = {route.label for route in self.touched}
        entries = [each for each in _published() if each[1]["model"].lower() in labels]
        if not entries:
            return
        if not self.is_full():
            after = [(route, self.rows(route, pks)) for route, pks in self.touched.items()]
            if all(len(rows) <= MAX_NAMED_ROWS for _, rows in after):
                for route, rows in after:
                    self.before[route.label] += rows
                notify_updated(*(uri for entry in entries for uri in self._uris(*entry)))
                return
        append_on_commit(Kind.BACK_END, ["model"])

    def _uris(self, address: str, config: dict[str, Any]) -> Iterator[str]:
        label = config["model"].lower()
        if "{" not in address:
            yield from [address] if self.before[label] else []
            return
        template = _template(address)
        with suppress(InvalidConfig):
            keys = allowed_models()[label].keys(template.variables, config.get("lookup", ""))
            for values in {
                tuple(row[key.path] for key in keys.values()) for row in self.before[label]
            }:
                yield from _spellings(template, dict(zip(keys, values, strict=True)))


def connect_signals() -> None:
    """Listen to the allowed models, and to those whose fields they show."""
    while _connected:
        signal, function, sender = _connected.pop()
        signal.disconnect(function, sender)
    _routes.clear()
    # A system check reports a faulty setting, and the site still starts.
    with suppress(ImproperlyConfigured):
        for label, allowed in allowed_models().items():
            _listen(label, allowed)


def _listen(label: str, allowed: AllowedModel) -> None:
    shown = {(allowed.model, "pk")}
    for column in allowed.columns.values():
        for depth, step in enumerate(column.steps, 1):
            # A foreign key's own value is in the row, and needs nothing of the row it points at.
            in_row = depth == len(column.steps) and step.concrete and not step.many_to_many
            if step.is_relation and not in_row:
                names = [each.name for each in column.steps[:depth]]
                shown.add((step.related_model, "__".join([*names, "pk"])))
            if step.many_to_many:
                through = (step if step.auto_created else step.remote_field).through
                _connect(signals.m2m_changed, _relation_changed, through)
    for model, path in shown:
        # A proxy, child or parent of a model writes its rows under another name.
        concrete = model._meta.concrete_model or model
        for sender in apps.get_models():
            if issubclass(sender, concrete) or sender in model._meta.get_parent_list():
                _routes.setdefault(sender, set()).add(_Route(label, path))
                _connect(signals.pre_save, _before, sender)
                _connect(signals.pre_delete, _before, sender)
                _connect(signals.post_save, _after, sender)
                _connect(signals.post_delete, _after, sender)


def _connect(signal: Any, function: Any, sender: Any) -> None:
    signal.connect(function, sender)
    _connected.append((signal, function, sender))


def _before(instance: Model, using: str, update_fields: Any = None, **kwargs: Any) -> None:
    """Record the rows' keys before a write, since their old URIs change too."""
    if update_fields == {"last_login"}:
        return
    batch = _batches.get(id(connections[using])) or _Batch(using)
    if instance.pk is not None and not batch.is_full():
        routes = _routes.get(type(instance), ())
        old = [(route.label, batch.rows(route, [instance.pk])) for route in routes]
        instance._state.mcp_rows_before = old  # type: ignore[attr-defined]


def _after(instance: Model, using: str, update_fields: Any = None, **kwargs: Any) -> None:
    if update_fields == {"last_login"}:
        return
    waiting = _batches.get(id(connections[using]))
    batch = waiting or _Batch(using)
    old = vars(instance._state).pop("mcp_rows_before", ())
    has_room = not batch.is_full()
    for label, rows in old if has_room else ():
        batch.before[label] += rows
    for route in _routes.get(type(instance), ()):
        # A full batch still notes the route, which decides whether any entry is concerned.
        batch.touched[route].update([instance.pk] if has_room else ())
    if waiting is None:
        _batches[batch.key] = batch
        transaction.on_commit(batch.announce, using, robust=True)


def _relation_changed(instance: Model, action: str, using: str, **kwargs: Any) -> None:
    (_before if action.startswith("pre_") else _after)(instance, using)


def _published() -> Iterable[tuple[str, dict[str, Any]]]:
    live = Version.objects.filter(
        type="model", entry__live=F("pk"), entry__status=Entry.Status.PUBLISHED
    )
    return live.values_list("entry__address", "config")


def _spellings(template: Template, values: Row) -> Iterator[str]:
    """Each URI whose rows include this one: a query has any variables, in any order."""
    given = {name: spell(value) for name, value in values.items() if value not in (None, "")}
    if all(name in given for name in template.required):
        optional = [name for name in given if name not in template.required]
        for count in range(len(optional) + 1):
            for chosen in combinations(optional, count):
                uri = template.expand({name: given[name] for name in (*template.required, *chosen)})
                path, mark, query = uri.partition("?")
                yield from (path + mark + "&".join(each) for each in permutations(query.split("&")))


@receiver(setting_changed)
def _reload_models(setting: str, **kwargs: Any) -> None:
    if setting == "MCP_RESOURCES":
        allowed_models.cache_clear()
        connect_signals()
