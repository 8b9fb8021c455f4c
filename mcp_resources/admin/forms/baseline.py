"""What a form showed when it was opened, in a shape that is small enough to send back with it."""

from typing import Any, NamedTuple

from django import forms
from django.core import signing

from mcp_resources.admin.forms import three_way_merge
from mcp_resources.admin.forms.fields import WordsField, as_sent
from mcp_resources.admin.forms.table_fields import TableField

# The fingerprints of more parts would crowd Django's limit on the size of a form.
MAX_PARTS = 20_000


class Baseline(NamedTuple):
    """Fingerprints of a form's values. It holds none of the values themselves."""

    revision: str
    values: dict[str, str]
    parts: dict[str, list[str]]
    """The fingerprint of each line or item, for the fields that can be merged."""
    disabled: list[str]
    asked_again: list[str]
    """The write-only fields that were filled in for a save that failed."""

    @classmethod
    def of(cls, form: forms.Form, revision: str) -> "Baseline":
        """The baseline of a form's initial values."""
        baseline = cls(three_way_merge.fingerprint(revision), {}, {}, [], [])
        for bound in form.visible_fields():
            baseline.values[bound.name] = fingerprint(bound.field, bound.initial)
            parts = _split(bound.field, bound.initial)
            if bound.field.disabled:
                baseline.disabled.append(bound.name)
            elif parts is not None and len(parts) <= MAX_PARTS:
                baseline.parts[bound.name] = [three_way_merge.fingerprint(part) for part in parts]
        return baseline

    def dumps(self) -> str:
        """The value of the form's hidden input."""
        return signing.Signer(salt=__name__).sign_object(self)

    def loads(self, text: str) -> "Baseline":
        """The baseline that a form sent. One that cannot be read matches none of these values."""
        try:
            return Baseline(*signing.Signer(salt=__name__).unsign_object(text))
        except signing.BadSignature:
            return Baseline("", dict.fromkeys(self.values, ""), {}, self.disabled, [])

    def merge(self, bound: forms.BoundField, mine: Any) -> tuple[Any, bool]:
        """A field's value with both people's changes, and whether one of theirs had to give way."""
        field = bound.field
        my, their = _split(field, mine), _split(field, bound.initial)
        if my is None or their is None or bound.name not in self.parts:
            return mine, True
        if isinstance(field.widget, forms.Textarea):
            lines, overlaps = three_way_merge.merge_lines(self.parts[bound.name], my, their)
            return "\n".join(lines), overlaps
        items = three_way_merge.merge_items(self.parts[bound.name], my, their)
        return field.show(items) if isinstance(field, WordsField) else items, False


def fingerprint(field: forms.Field, value: Any) -> str:
    """A hash of a widget's value that is the same after a browser has submitted it."""
    value = as_sent(value) or ""
    is_set = isinstance(field, forms.MultipleChoiceField)
    return three_way_merge.fingerprint(sorted(value) if is_set else value)


def is_write_only(field: forms.Field) -> bool:
    """Whether a page never shows the field's value, as with a password or a file."""
    widget = field.widget
    return isinstance(widget, forms.FileInput) or not getattr(widget, "render_value", True)


def _split(field: forms.Field, value: Any) -> list[Any] | None:
    if isinstance(field.widget, forms.Textarea) and not is_write_only(field):
        return list(as_sent(value).split("\n"))
    if isinstance(field, WordsField):
        return field.to_python(value)
    if isinstance(field, forms.MultipleChoiceField | TableField):
        return list(as_sent(value))
    return None
