"""What a handler is told about the call that it serves."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from django.core.exceptions import ImproperlyConfigured
from django.utils.datastructures import CaseInsensitiveMapping
from pydantic import BaseModel

from mcp_resources.auth.credentials import credential_headers
from mcp_resources.core import conf, reply_memory
from mcp_resources.core.access import Principal
from mcp_resources.core.exceptions import Cancelled, InputRequired, TooLarge
from mcp_resources.handlers import elicitation
from mcp_resources.protocol.converters import spell
from mcp_resources.protocol.revisions import LATEST, LOG_LEVELS, Revision
from mcp_resources.protocol.templates import Template

if TYPE_CHECKING:
    from mcp_resources.protocol.fields import CachePolicy

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

Resolver = Callable[[Principal, Sequence[str]], list[int | None]]

_provided: dict[Any, Any] = {}


def provide(instance: T, as_type: type[T] | None = None) -> T:
    """Share a pool or client with every handler, which gets it from ``ctx.get(its type)``."""
    _provided[as_type or type(instance)] = instance
    return instance


class Call:
    """Who is calling. A request extends it with a client that can be told things."""

    revision: Revision = LATEST
    capabilities: Mapping[str, Any] = {}
    answers: Mapping[str, Any] = {}
    state: Any = None

    def __init__(self, principal: Principal, headers: Mapping[bytes, bytes] | None = None) -> None:
        self.principal = principal
        self.headers = headers or {}

    def progress(self, progress: float, total: float | None, message: str | None) -> None:
        """Report progress, from any thread."""

    def log(self, level: str, data: Any) -> None:
        """Send a log message, from any thread."""


class Context:
    """The call that a handler, tool or prompt serves."""

    cancelled = False
    """True once nobody waits for the result: the client cancelled, or the deadline passed."""

    params: Mapping[str, Any] = {}
    """While a prompt's argument is completed: the arguments that are filled in already."""

    asked = False
    """Whether the result depends on the client's answers, and so is never cached."""

    def __init__(self, call: Call, timeout: float, asks: bool = False) -> None:
        self.call = call
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        """When the result stops being wanted, on the clock of ``time.monotonic``."""
        self._asks = asks

    @property
    def principal(self) -> Principal:
        """The caller's identity, groups and scopes."""
        return self.call.principal

    @cached_property
    def user(self) -> Any:
        """The caller's Django user, or an ``AnonymousUser``."""
        from django.contrib.auth.models import AnonymousUser

        return copy.copy(self.principal.user) or AnonymousUser()

    @cached_property
    def headers(self) -> Mapping[str, str]:
        """The request's HTTP headers in any letter case, without its credentials."""
        # Handlers pass headers on to back ends, and credentials must not go with them.
        secret = (*credential_headers(), b"proxy-authorization", b"mcp-session-id")
        return CaseInsensitiveMapping(
            {
                name.decode("latin-1"): value.decode("latin-1")
                for name, value in self.call.headers.items()
                if name not in secret
            }
        )

    @property
    def host(self) -> str:
        """The request's ``Host``, already checked. Empty over stdio and in a trial read."""
        return self.headers.get("host", "")

    @property
    def capabilities(self) -> Mapping[str, Any]:
        """What the client said that it can do: ``elicitation``, ``sampling`` and ``roots``."""
        return self.call.capabilities

    @property
    def remaining(self) -> float:
        """Seconds until the deadline, always above zero. Pass it to a back end as its timeout."""
        return max(self.deadline - time.monotonic(), 0.001)

    def check(self) -> None:
        """Raise ``Cancelled`` if nobody waits any more. Call it between blocking steps."""
        if self.cancelled:
            raise Cancelled("The request was cancelled.")

    def check_size(self, size: int) -> None:
        """Refuse content of this many bytes if it is over the limit, before reading it.

        A large read for which there is no memory yet stops here, and starts again when there is.
        """
        if size > (limit := conf.current().MAX_CONTENT_BYTES):
            raise TooLarge(limit)
        reply_memory.reserve(size)

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Report progress, if the client asked for it."""
        if not self.cancelled:
            self.call.progress(progress, total, message)

    def log(self, level: str, data: Any) -> None:
        """Send the client a log message, if it wants that level."""
        if level not in LOG_LEVELS:
            raise ValueError(f"{level!r} is not a log level: use one of {', '.join(LOG_LEVELS)}.")
        if not self.cancelled:
            self.call.log(level, data)

    def get(self, kind: type[T]) -> T:
        """The object that the site passed to ``provide``."""
        if kind not in _provided:
            raise ImproperlyConfigured(f"Call mcp_resources.provide() with a {kind.__name__}.")
        return cast("T", _provided[kind])

    def ask(self, key: str, message: str, form: type[M]) -> M | None:
        """Ask the user to fill in a form, and return None if they decline.

        The handler stops here, and runs again from its start with the answer. So ask before
        you change anything.
        """
        answer = self.request({key: elicitation.form_request(message, form)})[key]
        return elicitation.read_form(key, answer, form)

    def request(self, requests: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Like ``ask``, for any elicitation, sampling or roots requests, in MCP's own JSON."""
        answers = self.answers
        if missing := {key: each for key, each in requests.items() if key not in answers}:
            raise InputRequired(missing, self.call.state)
        return {key: answers[key] for key in requests}

    @property
    def answers(self) -> Mapping[str, Any]:
        """The client's answers so far, by key."""
        if not self._asks:
            raise ImproperlyConfigured("To ask for input, declare it with asks = True.")
        self.asked = True
        return self.call.answers


@dataclass(slots=True, eq=False)
class Binding:
    """An entry's handler, with the config and loaded state that each call needs."""

    handler: Any
    """The ``ResourceHandler``, whose module imports this one."""
    address: str
    template: Template | None
    config: Any
    mime_type: str | None
    cache: "CachePolicy | None"
    timeout: float
    loaded: Any
    version_id: int | None = None


class ReadContext(Context):
    """A call for one URI of one entry."""

    on_update: Callable[[], None] | None = None
    resolver: Resolver

    indexing = False
    """True when the indexer calls, for no caller. Each hit is checked again as the searcher."""

    def __init__(self, call: Call, binding: Binding, uri: str, params: dict[str, Any]) -> None:
        super().__init__(call, binding.timeout, binding.handler.asks)
        self.binding = binding
        self.uri = uri
        """The normalised URI. In ``list`` and ``complete`` it is the template."""
        self.params: dict[str, Any] = params
        """The template's variables, decoded. One that the URI leaves out is absent."""
        self.config = binding.config
        """The entry's config, as an instance of the handler's ``Config``."""

    @property
    def mime_type(self) -> str | None:
        """The entry's MIME type."""
        return self.binding.mime_type

    @property
    def loaded(self) -> Any:
        """What the handler's ``load`` returned."""
        return self.binding.loaded

    def expand(self, **variables: Any) -> str:
        """The URI under this entry's template that has these variables."""
        if (template := self.binding.template) is None:
            return self.uri
        return template.expand(
            {
                name: list(map(spell, value)) if isinstance(value, list) else spell(value)
                for name, value in variables.items()
            }
        )

    def versions_serving(self, uris: Sequence[str]) -> list[int | None]:
        """For each URI, the version that the caller's read would reach, if any. It blocks."""
        return self.resolver(self.principal, uris)

    def updated(self) -> None:
        """Tell the subscriber of this ``on_subscribe`` context of a change, from any thread."""
        if self.on_update is not None:
            self.on_update()
