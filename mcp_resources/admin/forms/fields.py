"""Form fields that convert between a stored JSON value and what a browser sends."""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from django import forms
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.admin.forms.widgets import LineInput, TextArea, WordsInput
from mcp_resources.models import Tag

_LINE_END = re.compile(r"(\r\n|\r|\n)")
MAX_SUGGESTIONS = 40


def as_sent(value: Any) -> Any:
    """Normalise a widget's value as a browser does when it submits a form."""
    if isinstance(value, list | tuple):
        return [as_sent(item) for item in value]
    if isinstance(value, bool):
        return value
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")


def lines(text: str) -> list[str]:
    """The lines of a text area that are not blank."""
    return [line for line in as_sent(text).split("\n") if line.strip()]


def parse_json(text: str) -> Any:
    """A JSON value, or an error that says where the text is wrong."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValidationError(_("This is not JSON: %s.") % error) from None


class StoredField(forms.Field):
    """A field whose stored value has another shape than its widget's."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def show(self, stored: Any) -> Any:
        """The widget's value for a stored one."""
        return stored

    def merge(self, cleaned: Any, stored: Any) -> Any:
        """The value to store, with all that the operator left alone as it was."""
        return cleaned

    def has_changed(self, initial: Any, data: Any) -> bool:
        return not self.disabled and (as_sent(initial) or "") != (as_sent(data) or "")


class ExactText(StoredField):
    """Text that keeps its white space. Browsers rewrite line ends, so ``merge`` restores them."""

    widget = LineInput

    def to_python(self, value: Any) -> Any:
        return as_sent(value)

    def merge(self, cleaned: str, stored: Any) -> str:
        if not isinstance(stored, str) or "\r" not in stored:
            return cleaned
        parts = _LINE_END.split(stored)
        usual = Counter(parts[1::2]).most_common(1)[0][0]
        ends = defaultdict[str, deque[str]](deque)
        for line, end in zip(parts[::2], parts[1::2], strict=False):
            ends[line].append(end)
        *complete, last = cleaned.split("\n")
        return "".join(x + (ends[x].popleft() if ends[x] else usual) for x in complete) + last


class WordsField(StoredField):
    """A list of words, on one line."""

    separators = ","

    def show(self, stored: Any) -> str:
        return ", ".join(stored or ())

    def to_python(self, value: Any) -> list[str]:
        words = (word.strip() for word in re.split(self.separators, value or ""))
        return list(dict.fromkeys(filter(None, words)))


class ScopesField(WordsField):
    """Scopes, which hold no spaces and so can be separated by them."""

    widget = LineInput
    separators = r"[,\s]"


class TagsField(WordsField):
    """Tags. An ``ActionForm`` has it suggest those that its user knows of."""

    widget = WordsInput

    def suggest_to(self, user: Any) -> None:
        """Offer the tags that exist for this user."""
        names = permissions.accessible(user, Tag.objects.values_list("name", flat=True))
        self.widget.suggestions = names[:MAX_SUGGESTIONS]


class LinesField(StoredField):
    """A list of strings, one on each line."""

    widget = TextArea

    def show(self, stored: Any) -> str:
        return "\n".join(map(str, stored or ()))

    def to_python(self, value: Any) -> list[str]:
        return lines(value)


class JsonField(StoredField):
    """The last resort, for a value that no other field can hold."""

    widget = TextArea(5, "mcp-code")

    def show(self, stored: Any) -> str:
        return "" if stored is None else json.dumps(stored, indent=2, ensure_ascii=False)

    def to_python(self, value: Any) -> Any:
        return parse_json(value) if value and value.strip() else None


class OneOf(StoredField):
    """A list to choose from, whose values need not be strings."""

    widget = forms.Select

    def __init__(
        self, options: Iterable[tuple[Any, Any]], blank_label: Any = "---------", **more: Any
    ) -> None:
        super().__init__(**more)
        self.options, self.blank_label = list(options), blank_label

    def show(self, stored: Any) -> str:
        # A browser would replace a value that is no longer on offer with the first that is.
        if stored not in (None, "", *(value for value, _label in self.options)):
            self.options = [*self.options, (stored, stored)]
        blank = [] if self.required and stored else [("", self.blank_label)]
        self.widget.choices = [*blank, *((str(value), label) for value, label in self.options)]
        return "" if stored is None else str(stored)

    def to_python(self, value: Any) -> Any:
        values = {"": None} | {str(each): each for each, _label in self.options}
        if (value or "") not in values:
            raise ValidationError(_("Choose one from the list."))
        return values[value or ""]


class MomentField(StoredField):
    """An ISO 8601 time, shown to the minute in the operator's time zone."""

    widget = forms.TextInput({"type": "datetime-local"})

    def show(self, stored: Any) -> str:
        if not stored:
            return ""
        moment = datetime.fromisoformat(stored)
        if moment.tzinfo is not None:
            with suppress(OverflowError):
                moment = timezone.localtime(moment)
        return moment.replace(tzinfo=None).isoformat(timespec="minutes")

    def to_python(self, value: Any) -> str | None:
        moment = forms.DateTimeField(required=False).clean(value)
        if moment is None:
            return None
        aware = moment if moment.tzinfo else timezone.make_aware(moment)
        return str(aware.isoformat()).replace("+00:00", "Z")


class UploadField(StoredField):
    """A file. Unless a new one is chosen, the stored one stays."""

    widget = forms.FileInput

    def __init__(self, limit: int, **options: Any) -> None:
        super().__init__(**options)
        self.limit, self.file_name = limit, ""

    def to_python(self, value: Any) -> bytes | None:
        if not isinstance(value, UploadedFile):
            return None
        self.file_name = value.name or ""
        return read_upload(value, self.limit)

    def merge(self, cleaned: bytes | None, stored: Any) -> Any:
        from mcp_resources.handlers.config_fields import (
            File,  # django.setup() must not load pydantic.
        )

        return None if cleaned is None else File.from_bytes(cleaned, self.file_name)


def read_upload(file: "UploadedFile[bytes]", limit: int) -> bytes:
    """An uploaded file's bytes, unless there are more than the limit."""
    if (file.size or 0) > limit:
        message = _("%(name)s is larger than the limit of %(limit)s.")
        raise ValidationError(message % {"name": file.name, "limit": filesizeformat(limit)})
    return file.read()


class UserField(forms.CharField):
    """A user, typed by name, because a large site has too many to list."""

    widget = LineInput

    def clean(self, value: Any) -> Any:
        users: Any = get_user_model()
        name = super().clean(value)
        try:
            return users._default_manager.get_by_natural_key(name) if name else None
        except (users.DoesNotExist, ValueError):
            raise ValidationError(_("There is no user of this name.")) from None
