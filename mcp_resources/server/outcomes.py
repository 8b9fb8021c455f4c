"""What the dispatcher hands a transport: a reply, or work to await for one."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import RpcError
from mcp_resources.protocol.jsonrpc import RequestId
from mcp_resources.protocol.revisions import Revision


class ErrorReply(bytes):
    """An encoded error that still knows its cause, for the HTTP status."""

    error: RpcError


@dataclass(slots=True)
class Pending:
    """Work to await for the reply. The transport gives it a task, or closes it."""

    id: RequestId | None
    work: Coroutine[Any, Any, bytes | None]
    inner: tuple[Coroutine[Any, Any, Any], ...] = ()
    method: str = ""

    async def run_cancellably(
        self, running: dict[Any, asyncio.Task[bytes | None]], key: Any
    ) -> bytes | None:
        """Run the work as the task ``running[key]``. Returns None if that is cancelled."""
        task = running[key] = asyncio.create_task(self.work)
        task.add_done_callback(lambda _: self.close())
        try:
            return await task
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if caller is None or caller.cancelling():
                raise
            return None
        finally:
            if running.get(key) is task:
                del running[key]

    def close(self) -> None:
        """Release work that may never have been started."""
        for coroutine in (self.work, *self.inner):
            coroutine.close()


Outcome = bytes | Pending | None


def error_reply(id: RequestId | None, error: RpcError, revision: Revision | None) -> ErrorReply:
    """The reply that carries an error."""
    reply = ErrorReply(jsonrpc.error(id, error, revision))
    reply.error = error
    return reply
