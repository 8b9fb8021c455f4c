"""What handlers and actions raise."""

from collections.abc import Mapping
from typing import Any


class ReadError(Exception):
    """An expected failure, such as a back end that is down. The client gets the message."""


class ToolError(ReadError):
    """A tool could not do its job. The model gets the message, as a result with ``isError``."""


class NotFound(ReadError):
    """Nothing is there, or the caller may not see it. The client never gets the message."""


class SourceLost(NotFound):
    """Nothing is there, because all that a template serves is gone. Operators need to know."""


class InvalidParams(ReadError):
    """A variable or argument has a bad value. The client gets -32602 and the message."""


class TooLarge(ReadError):
    """Content is over ``MAX_CONTENT_BYTES``."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"The content is larger than the limit of {limit:,} bytes.")


class AmbiguousEncoding(ReadError):
    """A file is text, but its encoding cannot be told, or is not the one that was ``named``."""

    def __init__(self, named: str | None = None) -> None:
        self.cause = (
            f"The file is not valid text in the encoding {named}."
            if named
            else "The file's encoding is ambiguous: it is not UTF-8, and could be one of several."
        )
        super().__init__(
            f"{self.cause} Save it as UTF-8, or name its encoding: in its entry or data source, in "
            'a MIME type such as "text/csv; charset=windows-1252", or in the setting '
            "TEXT_ENCODINGS."
        )


class TimedOut(ReadError):
    """A handler ran past its deadline."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"No result came within the time limit of {seconds:g} seconds.")


class Crash(ReadError):
    """A handler raised something unexpected. The log holds the details under ``error_id``."""

    def __init__(self, error_id: str) -> None:
        super().__init__(f"Internal error. The server's log has the details under {error_id}.")
        self.error_id = error_id


class Cancelled(ReadError):
    """Nobody waits for the result any more. Raised by ``Context.check``."""


class InputRequired(Exception):
    """Stops a handler until the client has answered. Raised by ``Context.ask``; let it pass."""

    def __init__(self, requests: Mapping[str, Mapping[str, Any]], state: Any = None) -> None:
        self.requests = requests
        self.state = state


class InvalidConfig(ValueError):
    """A handler's ``check`` refuses an entry. ``field`` names the config field at fault."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class Conflict(Exception):
    """Someone else changed an entry since it was loaded. Nothing was written."""
