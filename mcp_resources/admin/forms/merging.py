"""A form over a stored JSON document, which changes only what the operator touched."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from django import forms

from mcp_resources.admin.forms.fields import StoredField
from mcp_resources.admin.forms.shared_form import SharedForm

ABSENT: Any = object()
Path = tuple[str, ...]


class Slot(NamedTuple):
    """Where a field's value lies in the document."""

    path: Path
    empty: Any = ABSENT
    """What an empty field stores."""


class MergingForm(SharedForm):
    """Leaves each untouched value as it is stored, however a browser has rewritten it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.document: dict[str, Any] = {}
        self.slots: dict[str, Slot] = {}
        super().__init__(*args, **kwargs)

    def connect(self, name: str, slot: Slot) -> None:
        """Show the document's value in a field."""
        field, stored = self.fields[name], lookup(self.document, slot.path)
        self.slots[name] = slot
        if isinstance(field, forms.MultipleChoiceField):
            # A browser would drop the values that are no longer among the choices.
            offered: Any = field.choices
            field.choices = [*offered, *((x, x) for x in stored or () if not field.valid_value(x))]
        self.initial[name] = field.show(stored) if isinstance(field, StoredField) else stored

    def merged(self, names: Iterable[str]) -> dict[str, Any]:
        """The document with the changes in these fields."""
        document = copy.deepcopy(self.document)
        for name in names:
            (*parents, key), empty = self.slots[name]
            field, stored = self.fields[name], lookup(self.document, self.slots[name].path)
            # A required checkbox or text that starts out empty has a value all the same.
            holder = lookup(document, parents)
            unset = empty is not ABSENT and isinstance(holder, dict) and key not in holder
            if name not in self.changed_data and not unset:
                continue
            value = self.cleaned_data[name]
            if isinstance(field, StoredField):
                value = field.merge(value, stored)
            holder = document
            for parent in parents:
                if not isinstance(holder.get(parent), dict):
                    holder[parent] = {}
                holder = holder[parent]
            holder[key] = empty if value in field.empty_values else value
            if holder[key] is ABSENT:
                del holder[key]
        return document


def lookup(document: Any, path: Iterable[str]) -> Any:
    """The value at a path, or None."""
    for key in path:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document
