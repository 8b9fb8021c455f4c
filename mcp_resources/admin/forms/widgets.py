"""Widgets for text that must stay as it is, for words, and for tables of values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django import forms
from django.utils.safestring import SafeString

_TEMPLATES = "admin/mcp_resources/widgets/"


class TextArea(forms.Textarea):
    """Also accepts its text as a file, which admin.js sends to avoid Django's form size limit."""

    needs_multipart_form = True

    def __init__(self, rows: int = 3, classes: str = "") -> None:
        attrs = {"rows": rows, "class": f"vLargeTextField {classes}", "data-any-size": True}
        super().__init__(attrs)

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        if name not in files:
            return data.get(name)
        files[name].seek(0)
        return files[name].read().decode(errors="replace")


class LineInput(forms.TextInput):
    """An input, or a text area if the value has a line break, which an input would drop."""

    def __init__(self, classes: str = "vTextField") -> None:
        super().__init__({"class": classes})

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        if isinstance(value, str) and ("\n" in value or "\r" in value):
            return forms.Textarea({**self.attrs, "rows": 2}).render(name, value, attrs, renderer)
        return super().render(name, value, attrs, renderer)


class WordsInput(forms.TextInput):
    """Words with commas between them, and a button for each word that is in use."""

    template_name = _TEMPLATES + "words.html"

    def __init__(self) -> None:
        super().__init__({"class": "vTextField mcp-wide", "autocomplete": "off"})
        self.suggestions: Iterable[str] = ()

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {"suggestions": self.suggestions}


class Column(NamedTuple):
    """A column of a ``Rows`` widget."""

    label: Any
    widget: forms.Widget


class Rows(forms.Widget):
    """A table of inputs. Its value is a list of rows, each a list of strings."""

    template_name = _TEMPLATES + "rows.html"
    use_fieldset = True

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.columns = columns

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        disabled = bool(attrs and attrs.get("disabled"))
        rows = [*(value or ()), *([] if disabled else [[""] * len(self.columns)])]
        return {
            "id": attrs and attrs.get("id"),
            "columns": self.columns,
            "disabled": disabled,
            "rows": [self._cells(name, row, disabled) for row in rows],
        }

    def value_from_datadict(self, data: Any, files: Mapping[str, Any], name: str) -> Any:
        cells = (data.getlist(f"{name}-{index}") for index in range(len(self.columns)))
        return [list(row) for row in zip(*cells, strict=False) if any(row)]

    def id_for_label(self, id_: str) -> str:
        return ""

    def _cells(self, name: str, row: Sequence[str], disabled: bool) -> list[SafeString]:
        # After Back, a browser would put the values of a removed row into the next one.
        attrs = {"disabled": disabled, "autocomplete": "off"}
        return [
            widget.render(f"{name}-{index}", cell, {"aria-label": label, **attrs})
            for index, ((label, widget), cell) in enumerate(zip(self.columns, row, strict=True))
        ]


class ManyFiles(forms.FileInput):
    """Its value is a list of files."""

    allow_multiple_selected = True
