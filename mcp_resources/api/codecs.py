"""The parser and the renderer of the API's JSON bodies."""

import json
from collections.abc import Iterable
from typing import IO, Any

from django.core.exceptions import (
    NON_FIELD_ERRORS,
    ValidationError,
)
from django.utils.translation import gettext as _
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from mcp_resources.actions.transfer import formats


class JsonParser(BaseParser):
    """Reads a body as a catalogue file is read, so a key that is given twice is an error."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        value = formats.parse(stream.read(), "json")
        if not isinstance(value, dict):
            raise ValidationError({NON_FIELD_ERRORS: _("Send a JSON object.")})
        return value


class JsonRenderer(BaseRenderer):
    """JSON that none of the site's ``REST_FRAMEWORK`` settings changes."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, media_type: Any = None, context: Any = None) -> bytes:
        if data is None:
            return b""
        # An error may quote a lone surrogate, whose Python escape is also its JSON escape.
        return json.dumps(data, ensure_ascii=False).encode(errors="backslashreplace")


class AlwaysJson(DefaultContentNegotiation):
    """Selects JSON, whatever ``Accept`` or ``?format=`` asks for."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: Any = None
    ) -> tuple[BaseRenderer, str]:
        return next(iter(renderers)), JsonRenderer.media_type
