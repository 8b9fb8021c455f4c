"""The site's own admin: users, groups, and the page where an operator lifts a lockout."""

from typing import Any

from axes.models import AccessFailureLog, AccessLog
from django import forms
from django.apps import apps
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group, User
from django.utils.translation import gettext_lazy as _

# The settings keep neither log.
admin.site.unregister([AccessFailureLog, AccessLog])
apps.get_app_config("axes").verbose_name = _("Sign-in lockouts")
admin.site.unregister([User, Group])


class ChangesOnlyForm(forms.ModelForm):  # type: ignore[type-arg]
    """Saves only what the operator changed, so that an old tab gives nobody their access back."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.editable = [name for name, field in self.fields.items() if not field.disabled]
        for name in self.editable:
            self.fields[name].show_hidden_initial = True
            # After Back, a browser would put old values beside fresh hidden ones.
            self.fields[name].widget.attrs["autocomplete"] = "off"

    def clean(self) -> dict[str, Any]:
        super().clean()
        # A program that posts no hidden values means every value that it sends.
        if self[self.editable[0]].html_initial_name in self.data:
            for name in self.cleaned_data.keys() & self.editable:
                if isinstance(self.fields[name], forms.ModelMultipleChoiceField):
                    self.cleaned_data[name] = self._merged_choices(name)
                elif name not in self.changed_data:
                    self.cleaned_data[name] = self.initial.get(name)
        return self.cleaned_data

    def _merged_choices(self, name: str) -> set[str]:
        """The keys that are stored now, with the operator's additions and without the removals."""
        shown = set(self.data.getlist(self[name].html_initial_name))  # type: ignore[attr-defined]
        chosen = {str(row.pk) for row in self.cleaned_data[name]}
        stored = {str(row.pk) for row in self.initial.get(name, ())}
        return (stored - (shown - chosen)) | (chosen - shown)


class UserForm(ChangesOnlyForm, UserChangeForm):  # type: ignore[type-arg]
    pass


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin):  # type: ignore[type-arg]
    form = UserForm


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin):
    form = ChangesOnlyForm
