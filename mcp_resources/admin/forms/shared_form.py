"""The base of every form that edits something which other people can edit too."""

from functools import cached_property
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from mcp_resources.admin.forms.base import ActionForm, Fieldset
from mcp_resources.admin.forms.baseline import Baseline, fingerprint, is_write_only
from mcp_resources.admin.forms.fields import as_sent
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import changes


class _BoundField(forms.BoundField):
    form: "SharedForm"

    @property
    def data(self) -> Any:
        refreshed = self.form.refreshed
        return refreshed[self.name] if self.name in refreshed else super().data


class SharedForm(ActionForm):
    """A form that detects concurrent edits. A subclass only has to fill ``initial``.

    A hidden input carries a baseline of the values that the form showed. It separates the
    operator's changes from those that someone else has saved since. If someone else has, nothing
    is saved, and the form is shown again with both sets of changes merged.
    """

    bound_field_class = _BoundField

    shown = forms.CharField(widget=forms.HiddenInput, required=False)

    class Media:
        css = {"all": ["mcp_resources/shared_form.css"]}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.refreshed: dict[str, Any] = {}
        """Values that take the place of those that were sent."""
        self._conflicts: list[str] = []
        self._asked_again: list[str] = []
        super().__init__(*args, **kwargs)
        self.initial["shown"] = lambda: self._stored.dumps()
        for field in self.fields.values():
            # After Back or a reload, a browser would put old values beside a new baseline, where
            # they would pass for the operator's changes.
            field.widget.attrs.setdefault("autocomplete", "off")

    # What a subclass may override

    def revision(self) -> str:
        """A value that changes whenever a hidden part of the object does, such as a secret."""
        return ""

    def applies(self, name: str) -> bool:
        """Whether a save would use this field, given the choices in the others."""
        return True

    def unmergeable(self) -> set[str]:
        """The fields that stay as they were sent, whatever someone else did to them."""
        return set()

    def last_change(self) -> str:
        """A sentence about who changed the object last, if that is known."""
        return ""

    def commit(self) -> Any:
        """Save under a lock, since someone may have saved after this request loaded the object."""
        if not self.instance.pk:
            return self.save()
        rows = type(self.instance)._default_manager.filter(pk=self.instance.pk)
        with changes.recording():
            row = rows.select_for_update().first()
            if row is None or type(self)(instance=row, user=self.user)._stored != self._stored:
                raise Conflict(_("Someone else changed this just now. Save again to see how."))
            return self.save()

    # Who changed what

    @cached_property
    def changed_data(self) -> list[str]:
        """The fields that the operator touched."""
        return [name for name in self._stored.values if self._is_touched(name)]

    @cached_property
    def outdated(self) -> set[str]:
        """The fields that someone else has changed since the form was opened."""
        stored = self._stored.values if self.instance.pk else {}
        return {name for name, now in stored.items() if self._shown.values.get(name, now) != now}

    @cached_property
    def _stored(self) -> Baseline:
        return Baseline.of(self, self.revision())

    @cached_property
    def _shown(self) -> Baseline:
        sent = self.data.get("shown")
        return self._stored.loads(sent) if sent else self._stored

    def _sent(self, name: str) -> Any:
        return self.fields[name].widget.value_from_datadict(self.data, self.files, name)

    def _is_touched(self, name: str) -> bool:
        field = self.fields[name]
        if name in self._shown.disabled or name not in self._shown.values:
            return False
        if is_write_only(field):
            return bool(self._sent(name))
        # A script put an older baseline back into a page that has disabled the field since.
        if field.disabled and name not in self.data:
            return False
        return fingerprint(field, self._sent(name)) != self._shown.values[name]

    # Validation

    def full_clean(self) -> None:
        if self.is_bound:
            self._merge()
        super().full_clean()

    def _merge(self) -> None:
        # The browser sent nothing for a field that it did not have, or could not change.
        offered = self._shown.values.keys() - self._shown.disabled
        for name in self._stored.values.keys() - offered:
            self.refreshed[name] = self[name].initial
        unmergeable = self.unmergeable()
        for name in self.outdated & offered:
            field, mine = self.fields[name], self._sent(name)
            if name not in self.changed_data and name not in unmergeable:
                self.refreshed[name] = self[name].initial
            elif not field.disabled and fingerprint(field, mine) != self._stored.values[name]:
                self.refreshed[name], overlaps = (
                    (mine, True) if name in unmergeable else self._shown.merge(self[name], mine)
                )
                if overlaps:
                    self._conflicts.append(name)

    def clean(self) -> dict[str, Any]:
        self.cleaned_data.pop("shown", None)
        if self.outdated or (self.instance.pk and self._shown.revision != self._stored.revision):
            self.add_error(None, self._stale_message())
        for name in self._conflicts:
            self.add_error(name, self._conflict_message(name))
        for name in self.changed_data:
            if self.fields[name].disabled:
                message = _("This can no longer be changed, so your value was not kept: %s")
                self.add_error(name, message % _display(self.fields[name], self._sent(name)))
        for name in self._shown.asked_again:
            if name not in self.changed_data and f"{name}-skip" not in self.data:
                self._ask_again(name)
        return self.cleaned_data

    def submit(self) -> Any:
        if (saved := super().submit()) is None and self.is_bound:
            for name in self.changed_data:
                if is_write_only(self.fields[name]):
                    self._ask_again(name)
            if self._conflicts:
                # Only this page shows the conflict. If the operator leaves it, the copy that the
                # script keeps has the old baseline, so that the next save shows it again.
                self.fields["shown"].widget.attrs["data-kept"] = self.data.get("shown", "")
            self.refreshed["shown"] = self._stored._replace(asked_again=self._asked_again).dumps()
        return saved

    def _ask_again(self, name: str) -> None:
        if name in self.fields and not self.fields[name].disabled and self.applies(name):
            self._asked_again.append(name)
            self[name].help_text = ""  # It would say that an empty field keeps what is stored.
            is_file = isinstance(self.fields[name].widget, forms.FileInput)
            self.add_error(name, _render("reenter_value.html", name=name, is_file=is_file))

    # The page

    def layout(self) -> list[Fieldset]:
        (title, first), *others = self.fieldsets()
        names = list(dict.fromkeys([*first["fields"], "shown"]))
        return [(title, first | {"fields": names}), *others]

    def display_stored(self, name: str) -> str:
        """A field's stored value, as a person reads it."""
        return _display(self.fields[name], self[name].initial)

    def _stale_message(self) -> str:
        notice = _("Someone else saved this while you were editing, so nothing was saved yet.")
        if self._conflicts:
            state = _(
                "Where you both changed the same thing, the form holds yours and shows theirs. "
                "Take over what you want to keep, and save again."
            )
        else:
            state = _("The form now holds their changes and yours. Check it, and save again.")
        return f"{notice} {state} {self.last_change()}".strip()

    def _conflict_message(self, name: str) -> str:
        from mcp_resources.admin.entries import diffs

        field = self.fields[name]
        if isinstance(field.widget, forms.FileInput):
            return _("They replaced this file.")
        if is_write_only(field):
            return _("They may have changed this too.")
        theirs = self.display_stored(name)
        if not isinstance(field.widget, forms.Textarea):
            return _("They changed this too, to: %s") % (theirs or _("(empty)"))
        mine = as_sent(self._sent(name))
        lines = diffs.compare(theirs.split("\n"), as_sent(self.refreshed[name]).split("\n"))
        return _render("conflict.html", theirs=theirs, mine=mine, lines=list(lines))


def _display(field: forms.Field, value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(_display(field, item) for item in value)
    if isinstance(field.widget, forms.CheckboxInput):
        return _("Yes") if value else _("No")
    labels = {str(key): label for key, label in getattr(field.widget, "choices", ())}
    return str(labels.get(as_sent(value), as_sent(value)))


def _render(template: str, **context: Any) -> str:
    return render_to_string(f"admin/mcp_resources/{template}", context)
