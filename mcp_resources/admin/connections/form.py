"""The forms of a connection. No secret is ever written into a page."""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import connections
from mcp_resources.admin.forms.base import ActionForm, Fieldset
from mcp_resources.admin.forms.owner_field import OwnerField
from mcp_resources.admin.forms.shared_form import SharedForm
from mcp_resources.models import Connection
from mcp_resources.schemas.connections import AUTHS, COLUMNS, ONLY_WITH, ConnectionSpec
from mcp_resources.types.connections import fingerprint

_CODE = {"rows": 4, "class": "vLargeTextField mcp-code", "spellcheck": "false"}
_SECRETS = ("secret", "private_key", "passphrase")
# A private key has a field of its own here, since it has many lines.
_ONLY_WITH = ONLY_WITH | {
    "secret": ("auth", ("password", "bearer", "header")),
    "private_key": ("auth", ("key",)),
}


class _WriteOnlyArea(forms.Textarea):
    render_value = False

    def format_value(self, value: Any) -> None:
        return None


def _password(label: Any) -> Any:
    # A browser would fill in the operator's own password.
    widget = forms.PasswordInput({"class": "vTextField", "autocomplete": "new-password"})
    return forms.CharField(label=label, widget=widget, required=False, strip=False)


class _SecretForm(ActionForm):
    secret = _password(_("Password or token"))
    private_key = forms.CharField(
        label=_("Private key"), required=False, widget=_WriteOnlyArea(_CODE | {"data-secret": True})
    )
    passphrase = _password(_("Passphrase"))

    def field_for(self, key: str) -> str | None:
        if key == "secret" and self.cleaned_data.get("auth", self.instance.auth) == "key":
            key = "private_key"
        return super().field_for(key)

    def write(self, values: dict[str, Any]) -> Connection:
        """Save the values that apply to the chosen scheme and credentials."""
        for name, (other, wanted) in _ONLY_WITH.items():
            if values[other] not in wanted:
                values.pop(name, None)
        if key := values.pop("private_key", ""):
            values["secret"] = key
        if not self.instance.pk and values["auth"] != "none" and not values.get("secret"):
            raise ValidationError({"secret": _("These credentials need their secret.")})
        return connections.save(values, self.instance if self.instance.pk else None, user=self.user)


class ConnectionForm(OwnerField, _SecretForm, SharedForm):
    # The model's field would start on an empty choice.
    scheme = forms.ChoiceField(label=_("Scheme"), choices=Connection.Scheme.choices)

    def prepare(self) -> None:
        self.add_model_fields(
            *COLUMNS,
            text_field=forms.CharField,
            labels={"auth": _("Sign in with")},
            widgets=dict.fromkeys(("ca_certificate", "host_key"), forms.Textarea(_CODE)),
            help_texts={
                "name": _("Entries use the connection by this name."),
                "host": _("A name such as files.example.com, or an IP address."),
                "port": _("Leave it empty for the scheme's usual port."),
                "path": _("Entries can reach only what is under it."),
                "implicit_tls": _("For a server on port 990."),
                "ca_certificate": _(
                    "Only if no public authority signed the server's certificate. In PEM format."
                ),
                "host_key": _(
                    "Leave it empty, and a test shows the server's key for you to confirm."
                ),
                "header": _("Its name, such as X-API-Key."),
            },
        )
        for name, (other, wanted) in _ONLY_WITH.items():
            self.fields[name].widget.attrs["data-only-with"] = " ".join((other, *wanted))
        self.fields["auth"].widget.attrs["data-by-scheme"] = json.dumps(AUTHS)
        if self.instance.host_key:
            self.fields["host_key"].help_text = fingerprint(self.instance.host_key)
        if self.instance.sealed:
            kept = _("One is stored. Leave this empty to keep it, unless you change another field.")
            self.fields["secret"].help_text = self.fields["private_key"].help_text = kept

    def fieldsets(self) -> list[Fieldset]:
        address = ["scheme", "host", "port", "path", "implicit_tls", "ca_certificate", "host_key"]
        return [
            (None, {"fields": ["name", "owner", *address]}),
            (_("Credentials"), {"fields": ["auth", "username", "header", *_SECRETS]}),
        ]

    def revision(self) -> str:
        return str(self.instance.sealed)

    def applies(self, name: str) -> bool:
        other, wanted = _ONLY_WITH[name]
        return self[other].data in wanted

    def save(self) -> Connection:
        values = {name: value for name, value in self.cleaned_data.items() if name != "owner"}
        return self.write(values | self.chosen_owner())


class HostKeyForm(_SecretForm):
    """Confirms the key that a test showed. One that replaces another needs the secret again."""

    host_key = forms.CharField(widget=forms.HiddenInput)

    def prepare(self) -> None:
        for name in _SECRETS:
            if not self.instance.host_key or self.instance.auth not in _ONLY_WITH[name][1]:
                del self.fields[name]

    def fieldsets(self) -> list[Fieldset]:
        names = [name for name in _SECRETS if name in self.fields]
        return [(None, {"fields": names})] if names else []

    def clean_host_key(self) -> str:
        try:
            return ConnectionSpec.check_host_key(self.cleaned_data["host_key"])
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def save(self) -> Connection:
        return self.write(forms.model_to_dict(self.instance, COLUMNS) | self.cleaned_data)
