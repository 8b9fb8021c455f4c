"""Forms that hand their values to an action, and the fields of an access rule."""

from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models
from django.utils.text import camel_case_to_spaces, capfirst
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import errors
from mcp_resources.admin.forms.fields import ExactText, OneOf, ScopesField, TagsField
from mcp_resources.core.exceptions import Conflict, ReadError
from mcp_resources.models.access_control import AccessControlMixin, Visibility

Fieldset = tuple[Any, dict[str, Any]]

ACCESS_FIELDSET: Fieldset = (_("Access"), {"fields": ["visibility", "groups", "scopes"]})


class ActionForm(forms.Form):
    """A form whose ``save`` calls an action. The action's errors appear beside their fields."""

    required_css_class = "required"

    def __init__(
        self, *args: Any, instance: Any = None, user: Any, editable: bool = True, **kwargs: Any
    ) -> None:
        self.instance, self.user = instance, user
        super().__init__(*args, **kwargs)
        self.prepare()
        for field in self.fields.values():
            field.disabled |= not (editable or field.widget.is_hidden)
            if isinstance(field, TagsField):
                field.suggest_to(user)

    def prepare(self) -> None:
        """Fill ``initial`` from ``instance``, and adjust ``fields``."""

    def add_model_fields(
        self, *names: str, text_field: type[forms.Field] = ExactText, **options: Any
    ) -> None:
        """Show these columns of ``instance``, in the declared fields or else in generated ones.

        ``options`` are those of a ``ModelForm``'s ``Meta``. A ``ModelForm`` itself would validate
        and change the instance, which is the action's job.
        """

        def field_of(column: Any, **given: Any) -> Any:
            if column.choices and isinstance(column, models.BooleanField):
                # With Django's field, False and None would both count as an empty input.
                label, answers = capfirst(column.verbose_name), dict(column.choices)
                blank = answers.pop(None, "")
                return OneOf(answers.items(), blank, label=label, help_text=column.help_text)
            if column.choices or not isinstance(column, models.CharField | models.TextField):
                return column.formfield(**given)
            # Django's field has a maxlength, at which a browser silently cuts pasted text.
            defaults = {"label": capfirst(column.verbose_name), "required": not column.blank}
            return text_field(**{"widget": ExactText.widget, **defaults, **given})

        model = type(self.instance)
        generated = forms.fields_for_model(model, names, formfield_callback=field_of, **options)
        self.fields = generated | self.fields
        self.initial.update(forms.model_to_dict(self.instance, names))

    def fieldsets(self) -> list[Fieldset]:
        """The layout, in the shape of ``ModelAdmin.fieldsets``."""
        return [(None, {"fields": list(self.fields)})]

    def layout(self) -> list[Fieldset]:
        """The fieldsets as a page shows them, with any hidden fields of a base class."""
        return self.fieldsets()

    def save(self) -> Any:
        """Call the action, and return what it made or changed."""
        raise NotImplementedError

    def commit(self) -> Any:
        """Call ``save``. A base class can wrap it here."""
        return self.save()

    def submit(self) -> Any:
        """The result of ``save``, or None if the form is unbound or now has errors."""
        if not self.is_valid():
            return None
        try:
            return self.commit()
        except ValidationError as error:
            self.add_errors(error)
        except (PermissionDenied, Conflict, ReadError) as error:
            self.add_error(None, str(error))
        except errors.ERRORS as error:
            self.add_error(None, errors.report(error))
        return None

    def add_errors(self, error: ValidationError) -> None:
        """Show an action's errors, which are keyed as in a catalogue file."""
        for key, messages in error.update_error_dict({}).items():
            self.add_error(self.field_for(key), messages)

    def field_for(self, key: str) -> str | None:
        """The field that an error's key, such as ``access.scopes.0``, belongs to."""
        name = "groups" if key == "access" else key.removeprefix("access.").partition(".")[0]
        name = camel_case_to_spaces(name).replace(" ", "_")
        return name if name in self.fields else None


class AccessFields(forms.Form):
    """A mixin with the fields of ``ACCESS_FIELDSET``, filled from the rule of ``instance``."""

    visibility = forms.ChoiceField(
        label=_("Visibility"),
        choices=Visibility.choices,
        initial=Visibility.AUTHENTICATED.value,
        widget=forms.RadioSelect({"class": "mcp-options"}),
        help_text=_("A change of access applies when you save, with no publish."),
    )
    groups = forms.MultipleChoiceField(
        label=_("Groups"),
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "mcp-options"}),
        help_text=_("With “Only these groups” and none ticked, nobody has access."),
    )
    scopes = ScopesField(
        label=_("Required scopes"),
        help_text=_("A caller's token needs all of these too. Separate them with commas."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = Group.objects.order_by("name").values_list("name", flat=True)
        self.fields["groups"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        if isinstance(obj := getattr(self, "instance", None), AccessControlMixin) and obj.pk:
            self.initial["visibility"] = obj.visibility
            self.initial["groups"] = sorted(group.name for group in obj.groups.all())
            self.initial["scopes"] = ", ".join(obj.scopes)

    def access_rule(self) -> dict[str, Any]:
        """The cleaned rule, in the catalogue file's shape."""
        return {name: self.cleaned_data[name] for name in ("visibility", "groups", "scopes")}


class BulkAccessForm(AccessFields, ActionForm):
    """The base of a list action that gives all the selected objects one access rule."""

    help_text: Any

    def prepare(self) -> None:
        # The default rule would open what is restricted, so the operator has to choose.
        self.fields["visibility"].initial = None
        self.fields["visibility"].help_text = self.help_text
