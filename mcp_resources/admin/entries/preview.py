"""Read an entry as the operator, and show it as a person and as a client would get it."""

from pathlib import PurePosixPath
from typing import Any, NamedTuple

import orjson
from django import forms
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header, urlencode
from django.utils.translation import gettext as _

from mcp_resources.actions.entries import publish_checks
from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.entries import diffs, history, preview_rendering
from mcp_resources.admin.entries.stored_file import StoredFile
from mcp_resources.auth.verification import principal_of
from mcp_resources.catalogue import listing, loading, preview, prompts
from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.core import conf
from mcp_resources.handlers import registry
from mcp_resources.handlers.context import Call
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Entry, Version
from mcp_resources.protocol import jsonrpc, templates
from mcp_resources.server.identity import Identity
from mcp_resources.server.methods import prompts as prompt_methods
from mcp_resources.server.methods import reads


class _Read(NamedTuple):
    definition: Definition
    uri: str
    encoded: EncodedContents


class PreviewForm(forms.Form):
    """Which version to read, and a value for each of a template's variables."""

    def __init__(self, request: HttpRequest, entry: Entry) -> None:
        super().__init__({"version": history.default_choice(entry), **request.GET.dict()})
        self.fields["version"] = history.version_field(entry, _("Version"))
        self.variables = templates.variable_names(entry.address)
        for name in self.variables:
            # A prompt's argument can be a text of many lines.
            widget = forms.Textarea({"rows": 3}) if entry.prompt else None
            self.fields[f"var-{name}"] = forms.CharField(
                label=name, required=False, strip=False, widget=widget
            )

    def values(self) -> dict[str, str]:
        """The variables, by name."""
        return {name: self.cleaned_data[f"var-{name}"] for name in self.variables}


def page(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """The preview page."""
    form, context = PreviewForm(request, entry), {}
    # A template is read once the operator has sent the form.
    if form.is_valid() and (not form.variables or f"var-{form.variables[0]}" in request.GET):
        version = form.cleaned_data["version"]
        context = _context(model_admin, request, entry, version, form.values())
        if read := context.get("read"):
            context["reply"] = _pretty(_reply(entry, read))
            descriptor = _descriptor(entry, version, read.definition)
            context["descriptor"] = _pretty(descriptor)
            if read.definition.prompt:
                call = Call(principal_of(request.user))
                sent = prompt_methods.from_contents(call, read.encoded, read.uri)
                context["prompt_messages"] = _pretty(sent)
                context["prompt"] = _pretty(prompts.describe(descriptor, read.definition.template))
    return model_admin.render(
        request, "preview.html", title=_("Preview"), original=entry, form=form, **context
    )


def fragment(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """The live content alone, for an entry's form to load without waiting for a back end."""
    context = _context(model_admin, request, entry, entry.live, {})
    return model_admin.render(request, "content.html", **context)


def download(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """One content of a preview, as a file."""
    if not (form := PreviewForm(request, entry)).is_valid():
        raise Http404
    try:
        read = _read(request, entry, form.cleaned_data["version"], form.values())
        content = read.encoded.contents(read.uri)[int(request.GET.get("part", 0))]
    except (ValidationError, ValueError, IndexError) as error:
        raise Http404 from error
    name = PurePosixPath(content.uri or "").name
    # Never under its own MIME type: an uploaded page would run as the admin.
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(
        content.original or content.data, "application/octet-stream", headers=headers
    )


def summary(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> dict[str, Any]:
    """What an entry's form shows above its fields: its state, and what clients get."""
    handler = registry.find(entry.type)
    context: dict[str, Any] = {
        "state": labels.state(entry),
        "times": labels.times(entry),
        "is_gone": registry.serving(entry.type, entry.address) is None,
        "is_code_owned": handler is not None and handler.code_owned,
    }
    if file := StoredFile.of(entry):
        context["hidden_warning"] = file.hidden_warning()
    if entry.has_unpublished_changes:
        context["differences"] = diffs.between(entry, entry.live, None)
    is_served = entry.status == Entry.Status.PUBLISHED and not entry.has_expired
    if entry.live and is_served and entry.kind == Entry.Kind.RESOURCE:
        handler = registry.serving(entry.live.type, entry.address)
        if handler is not None and handler.static:
            context |= _context(model_admin, request, entry, entry.live, {})
        elif handler is not None:
            context["content_url"] = model_admin.url("content", entry.pk)
    return context


def _context(
    model_admin: ActionAdmin,
    request: HttpRequest,
    entry: Entry,
    version: Version | None,
    variables: dict[str, str],
) -> dict[str, Any]:
    try:
        read = _read(request, entry, version, variables)
    except ValidationError as error:
        return {"failures": error.messages}
    except PermissionDenied as error:
        return {"failures": [str(error)]}
    query = {f"var-{name}": value for name, value in variables.items()}
    query["version"] = history.choice_of(version)
    return {
        "read": read,
        "contents": [preview_rendering.present(each) for each in read.encoded.contents(read.uri)],
        "download_url": f"{model_admin.url('download', entry.pk)}?{urlencode(query)}",
    }


def _read(
    request: HttpRequest, entry: Entry, version: Version | None, variables: dict[str, str]
) -> _Read:
    definition = publish_checks.stored_definition(entry, version)
    encoded = publish_checks.read_preview(definition, variables, user=request.user)
    if encoded is None:
        raise ValidationError(_("This entry first asks the client's user for input."))
    given = {name: value for name, value in variables.items() if value}
    uri = definition.template.expand(given) if definition.template else entry.address
    return _Read(definition, uri, encoded)


def _reply(entry: Entry, read: _Read) -> Any:
    hint = reads.hint_members(read.encoded, read.definition.handler, entry.access)
    members = read.encoded.members(read.uri, True, hint)
    return orjson.loads(jsonrpc.result(1, members, Identity(conf.current()).stamp))


def _descriptor(entry: Entry, version: Version | None, definition: Definition) -> Any:
    if version is None:
        return preview.describe(definition)
    live = loading.load_entries([entry.pk])[entry.pk]._replace(label=version.label)
    return listing.Row("", live, version.descriptor).descriptor()


def _pretty(value: Any) -> dict[str, Any]:
    text = orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    return {
        "text": text[: preview_rendering.MAX_CHARACTERS],
        "is_cut": len(text) > preview_rendering.MAX_CHARACTERS,
    }
