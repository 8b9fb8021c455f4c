"""The form fields for when an entry goes live and when it expires."""

from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from mcp_resources.admin.forms.base import ActionForm, Fieldset
from mcp_resources.admin.forms.fields import MomentField
from mcp_resources.schemas.times import TIME_COLUMNS, timestamp

TIME_FIELDSET: Fieldset = (_("Schedule"), {"fields": list(TIME_COLUMNS.values())})


class TimeFields(ActionForm):
    """A mixin with the fields of ``TIME_FIELDSET``, filled from ``instance``."""

    publish_at = MomentField(
        label=_("Goes live"), help_text=_("What you publish or approve waits until then.")
    )
    expires_at = MomentField(
        label=_("Expires"),
        help_text=_("From then on, clients do not see it. It applies when you save."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        zone = _("The time zone is %s.") % timezone.get_current_timezone_name()
        for name in TIME_COLUMNS.values():
            field: Any = self.fields[name]
            field.help_text = f"{field.help_text} {zone}"
            self.initial[name] = field.show(timestamp(getattr(self.instance, name)))

    def chosen_times(self) -> dict[str, str | None]:
        """The fields for an action: only those that were touched, since the form drops seconds."""
        touched = {key: name for key, name in TIME_COLUMNS.items() if name in self.changed_data}
        return {key: self.cleaned_data[name] for key, name in touched.items()}
