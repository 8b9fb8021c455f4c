"""A form over a stored JSON document, which changes only what the operator touched."""

import copy
import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from mcp_resources.admin.fields import StoredField, as_sent
from mcp_resources.admin.forms import ActionForm

ABSENT: Any = object()
Path = tuple[str, ...]


class Slot(NamedTuple):
    """Where a field's value lies in the document."""

    path: Path
    empty: Any = ABSENT
    """What an empty field stores."""


class _BoundField(forms.BoundField):
    form: "MergingForm"

    @property
    def data(self) -> Any:
        refreshed = self.form.refreshed
        return refreshed[self.name] if self.name in refreshed else super().data


class MergingForm(ActionForm):
    """Carries a fingerprint of each value that it showed.

    That tells the operator's changes from what a browser rewrote, and from the changes that
    someone else has saved in the meantime.
    """

    bound_field_class = _BoundField

    shown = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.document: dict[str, Any] = {}
        self.slots: dict[str, Slot] = {}
        super().__init__(*args, **kwargs)
        self.initial["shown"] = lambda: " ".join(map("=".join, self._stored.items()))

    def connect(self, name: str, slot: Slot) -> None:
        """Show the document's value in a field."""
        field, stored = self.fields[name], lookup(self.document, slot.path)
        self.slots[name] = slot
        if isinstance(field, forms.MultipleChoiceField):
            # A browser would drop the values that are no longer on offer.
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

    @cached_property
    def changed_data(self) -> list[str]:
        """The fields that the operator touched."""
        return [
            name
            for name, shown in self._shown.items()
            if not self.fields[name].disabled and self._sent(name) != shown
        ]

    @cached_property
    def refreshed(self) -> dict[str, Any]:
        """Today's values for the fields that only someone else has changed, and the hidden ones."""
        return {
            name: self[name].initial
            for name, field in self.fields.items()
            if field.widget.is_hidden or (name in self._outdated and name not in self.changed_data)
        }

    def clean(self) -> dict[str, Any]:
        if self.is_overtaken():
            self.add_error(None, self.overtaken_message())
            for name in self._outdated.intersection(self.changed_data):
                if self._sent(name) != self._stored[name]:
                    theirs = Truncator(_flat(as_sent(self[name].initial))).chars(300)
                    self.add_error(name, _("They changed this too, to: %s") % theirs)
        return self.cleaned_data

    def is_overtaken(self) -> bool:
        """Whether someone else has saved since the operator opened the form."""
        return bool(self._outdated)

    def overtaken_message(self) -> str:
        """What to tell the second of two people who edit at once."""
        return _(
            "Someone else saved this while you were editing, so nothing was saved yet. The form "
            "now holds their changes and yours. Check it, and save again."
        )

    @cached_property
    def _stored(self) -> dict[str, str]:
        return {
            name: _fingerprint(field, self[name].initial)
            for name, field in self.fields.items()
            if not field.widget.is_hidden
        }

    @cached_property
    def _shown(self) -> dict[str, str]:
        sent = dict(pair.rpartition("=")[::2] for pair in self.data.get("shown", "").split())
        return {name: sent.get(name, stored) for name, stored in self._stored.items()}

    @cached_property
    def _outdated(self) -> set[str]:
        names = self._stored if self.instance.pk else ()
        return {name for name in names if self._shown[name] != self._stored[name]}

    def _sent(self, name: str) -> str:
        field = self.fields[name]
        sent = field.widget.value_from_datadict(self.data, self.files, name)
        if isinstance(field.widget, forms.FileInput):
            return "" if sent else self._shown[name]
        return _fingerprint(field, sent)


def lookup(document: Any, path: Iterable[str]) -> Any:
    """The value at a path, or None."""
    for key in path:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document


def _fingerprint(field: forms.Field, value: Any) -> str:
    value = as_sent(value) or ""
    if isinstance(field, forms.MultipleChoiceField):
        value = sorted(value)
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _flat(value: Any) -> str:
    return ", ".join(map(_flat, value)) if isinstance(value, list) else str(value)
