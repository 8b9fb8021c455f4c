"""What ``unsaved_changes.js`` needs from the server to keep what an operator has typed."""

from django import forms
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.html import json_script
from django.utils.translation import gettext as _


def media(request: HttpRequest, *, restorable: bool = True) -> forms.Media:
    """The script's settings. A form is ``restorable`` if a GET of this address shows it again.

    The browser encrypts what it keeps. Only this user's pages hold the key, so the next user of
    the browser can read none of it.
    """
    user = str(request.user.pk)
    key = salted_hmac("mcp_resources.unsaved", user, algorithm="sha256").hexdigest()
    texts = {
        "restored": _("Your unsaved changes are back in this form."),
        "incomplete": _("Type any secret and choose any file again."),
        "discard": _("Discard them"),
        "notSaved": _("Nothing was saved, and what you typed is still here."),
        "signedOut": _("Your login has expired. Log in again, come back to this tab, and save."),
        "otherUser": _("Someone else is logged in now. Log in as yourself, and save again."),
        "logIn": _("Open a new tab to log in"),
        "deleted": _("Someone has deleted this. Copy what you need before you leave the page."),
        "forbidden": _("You no longer have the permission to change this."),
        "unreachable": _("The server did not answer. Try again in a moment."),
    }
    settings = {"user": user, "key": key if restorable else None, "texts": texts}
    return forms.Media(js=[json_script(settings, "mcp-unsaved")])
