"""Form fields that edit a list or a mapping as a table."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from mcp_resources.admin.forms.fields import StoredField, as_sent, lines, parse_json
from mcp_resources.admin.forms.widgets import Column, LineInput, Rows

Row = list[str]


class TableField(StoredField):
    """One row for each item. An item whose row is unchanged is stored as it was."""

    columns: Sequence[Column]

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=Rows(self.columns), **options)

    def row_of(self, item: Any) -> Row:
        """The cells that show an item."""
        raise NotImplementedError

    def item_of(self, row: Row) -> Any:
        """The item that an operator's cells stand for."""
        raise NotImplementedError

    def show(self, stored: Any) -> list[Row]:
        return [self.row_of(item) for item in stored or ()]

    def to_python(self, value: Any) -> list[Row]:
        return as_sent(value) or []

    def validate(self, value: list[Row]) -> None:
        for row in value:
            self.item_of(row)

    def merge(self, cleaned: list[Row], stored: Any) -> Any:
        known = {tuple(as_sent(self.row_of(item))): item for item in stored or ()}
        return [known.get(tuple(row)) or self.item_of(row) for row in cleaned]


class IconsField(TableField):
    """A descriptor's icons."""

    columns = (
        Column(_("Address"), LineInput("")),
        Column(_("MIME type"), LineInput("mcp-short")),
        Column(_("Sizes"), LineInput("mcp-short")),
        Column(
            _("Theme"),
            forms.Select(choices=[("", _("Any")), ("light", _("Light")), ("dark", _("Dark"))]),
        ),
    )

    def row_of(self, item: Any) -> Row:
        sizes = " ".join(item.get("sizes", ()))
        return [item["src"], item.get("mimeType", ""), sizes, item.get("theme", "")]

    def item_of(self, row: Row) -> Any:
        src, mime_type, sizes, theme = (cell.strip() for cell in row)
        return {
            "src": src,
            "mimeType": mime_type or None,
            "sizes": sizes.replace(",", " ").split(),
            "theme": theme or None,
        }


class MappingField(TableField):
    """Text by name."""

    columns: Sequence[Column] = (
        Column(_("Name"), LineInput("")),
        Column(_("Value"), LineInput("")),
    )

    def row_of(self, item: Any) -> Row:
        return list(item)

    def item_of(self, row: Row) -> Any:
        return row[0].strip(), row[1]

    def show(self, stored: Any) -> list[Row]:
        return super().show(stored and stored.items())

    def validate(self, value: list[Row]) -> None:
        for name, count in Counter(self.item_of(row)[0] for row in value).items():
            if not name:
                raise ValidationError(_("Each row needs a name."))
            if count > 1:
                raise ValidationError(_('"%s" is in more than one row.') % name)

    def merge(self, cleaned: list[Row], stored: Any) -> Any:
        return dict(super().merge(cleaned, stored and stored.items()))


class ListsField(MappingField):
    """Lists of text by name."""

    columns = (
        Column(_("Name"), LineInput("")),
        Column(_("Values, one on each line"), forms.Textarea({"rows": 3})),
    )

    def row_of(self, item: Any) -> Row:
        return [item[0], "\n".join(item[1])]

    def item_of(self, row: Row) -> Any:
        return row[0].strip(), lines(row[1])


class ValuesField(MappingField):
    """JSON values by name. Only a nested one has to be written as JSON."""

    kinds = [
        ("", _("Text")),
        ("number", _("Number")),
        ("boolean", _("True or false")),
        ("json", _("JSON")),
    ]
    columns = (*MappingField.columns, Column(_("Kind"), forms.Select(choices=kinds)))

    def row_of(self, item: Any) -> Row:
        name, value = item
        if isinstance(value, str):
            return [name, value, ""]
        return [name, json.dumps(value, ensure_ascii=False), _kind_of(value)]

    def item_of(self, row: Row) -> Any:
        name, text, kind = row
        if kind == "json":
            return name.strip(), parse_json(text)
        try:
            value = parse_json(text.lower()) if kind else text
        except ValidationError:
            value = None
        if kind and _kind_of(value) != kind:
            wanted = _("a number") if kind == "number" else _('"true" or "false"')
            message = _('The value of "%(name)s" must be %(wanted)s.')
            raise ValidationError(message % {"name": name, "wanted": wanted})
        return name.strip(), value


def _kind_of(value: Any) -> str:
    return {bool: "boolean", int: "number", float: "number"}.get(type(value), "json")
