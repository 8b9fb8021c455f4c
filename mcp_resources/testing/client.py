"""An MCP client for ordinary, blocking tests."""

import base64
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mcp_resources.actions.entries import drafts, publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.auth.verification import principal_of
from mcp_resources.models import Entry
from mcp_resources.protocol import revisions
from mcp_resources.protocol.fields import OUR_META_KEY
from mcp_resources.protocol.jsonrpc import Message
from mcp_resources.testing import serving

_CAN_ANSWER: Message = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}


class McpError(Exception):
    """An error reply."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(f"{message} ({code})")
        self.code = code
        self.message = message
        self.data = data


def publish(address: str, type: str, config: Any = None, **fields: Any) -> Entry:
    """Save and publish an entry. ``fields`` are the catalogue file's other fields."""
    key = "uriTemplate" if "{" in address else "uri"
    data = {key: address, "name": type, "type": type, "config": config or {}, **fields}
    existing = Entry.objects.filter(address_key=Entry.key_of(address)).first()
    entry = drafts.save(data, existing, user=SYSTEM)
    publishing.publish([entry], user=SYSTEM)
    return entry


class Client:
    """Calls the server in this process as a user, or with None as an anonymous caller.

    Each request sees the database as the test has left it, and no cache. ``answer`` gets each
    request for input, and returns the client's result.
    """

    def __init__(
        self,
        user: Any = None,
        *,
        scopes: Iterable[str] = (),
        revision: str = revisions.LATEST.name,
        collection: str | None = None,
        headers: Mapping[str, str] | None = None,
        answer: Callable[[Message], Any] | None = None,
    ) -> None:
        self.user = user
        self.scopes = tuple(scopes)
        self.revision = revisions.REVISIONS[revision]
        self.collection = collection
        self.headers = {"host": "testserver", **(headers or {})}
        self.answer = answer
        self.notifications: list[Message] = []
        """The progress and log notifications so far."""
        self.incomplete: list[str] = []
        """The templates of which the last list lacks children."""

    def request(self, method: str, /, **params: Any) -> Message:
        """The result of any request, after its questions are answered. Raises ``McpError``."""
        result = self._send(method, params)
        while result.get("resultType") == "input_required":
            answers = {k: self._answer(v) for k, v in result.get("inputRequests", {}).items()}
            again = {"inputResponses": answers, "requestState": result["requestState"]}
            result = self._send(method, params | again)
        return result

    def resources(self) -> dict[str, Message]:
        """The descriptor of each resource, by URI. ``incomplete`` names any gaps."""
        return self._list("resources/list", "resources", "uri")

    def templates(self) -> dict[str, Message]:
        """The descriptor of each resource template, by its template."""
        return self._list("resources/templates/list", "resourceTemplates", "uriTemplate")

    def tools(self) -> dict[str, Message]:
        """The descriptor of each tool, by name."""
        return self._list("tools/list", "tools", "name")

    def prompts(self) -> dict[str, Message]:
        """The descriptor of each prompt, by name."""
        return self._list("prompts/list", "prompts", "name")

    def contents(self, uri: str) -> list[Message]:
        """The contents of a read, as MCP's JSON."""
        return list(self.request("resources/read", uri=uri)["contents"])

    def read(self, uri: str) -> str | bytes:
        """The text or the bytes of a resource that has one content."""
        (content,) = self.contents(uri)
        return str(content["text"]) if "text" in content else base64.b64decode(content["blob"])

    def finds(self, uri: str) -> bool:
        """Whether a read succeeds. Any error other than not found is raised."""
        try:
            self.contents(uri)
        except McpError as error:
            if error.data != {"uri": uri}:
                raise
            return False
        return True

    def complete(self, target: str, variable: str, value: str = "", /, **known: str) -> list[str]:
        """The suggestions for a variable of a template, or for an argument of a prompt."""
        ref = {"type": "ref/resource", "uri": target}
        result = self.request(
            "completion/complete",
            ref=ref if ":" in target else {"type": "ref/prompt", "name": target},
            argument={"name": variable, "value": value},
            context={"arguments": known},
        )
        return list(result["completion"]["values"])

    def call_tool(self, name: str, /, **arguments: Any) -> Message:
        """A tool's result: ``content``, and perhaps ``structuredContent`` or ``isError``."""
        return self.request("tools/call", name=name, arguments=arguments)

    def get_prompt(self, name: str, /, **arguments: str) -> list[Message]:
        """A prompt's messages."""
        return list(self.request("prompts/get", name=name, arguments=arguments)["messages"])

    def _list(self, method: str, member: str, key: str) -> dict[str, Message]:
        pages = [self._send(method, {})]
        while "nextCursor" in pages[-1]:
            pages.append(self._send(method, {"cursor": pages[-1]["nextCursor"]}))
        ours = (page.get("_meta", {}).get(OUR_META_KEY, {}) for page in pages)
        self.incomplete = sorted({each for meta in ours for each in meta.get("incomplete", ())})
        return {each[key]: each for page in pages for each in page[member]}

    def _answer(self, question: Message) -> Any:
        assert self.answer is not None, "The server asks for input: give the client an answer."
        return self.answer(question)

    def _send(self, method: str, params: Message) -> Message:
        capabilities = _CAN_ANSWER if self.answer else {}
        meta: Message = {"progressToken": 1}
        if self.revision.stateless:
            meta[revisions.VERSION_KEY] = self.revision.name
            meta[revisions.CAPABILITIES_KEY] = capabilities
            meta[revisions.LOG_LEVEL_KEY] = "debug"
        params = params | {"_meta": meta | params.get("_meta", {})}
        reply = serving.serve(
            {"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
            principal=principal_of(self.user, self.scopes),
            slug=self.collection,
            headers={k.lower().encode(): v.encode("latin-1") for k, v in self.headers.items()},
            revision=self.revision,
            capabilities=capabilities,
            heard=self.notifications,
            answer=self._answer,
        )
        if "error" in reply:
            raise McpError(**reply["error"])
        return dict(reply["result"])
