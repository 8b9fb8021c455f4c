"""The tests that every type should pass."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar
from unittest import SkipTest

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.test import override_settings

from mcp_resources.actions.entries import publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Entry
from mcp_resources.protocol.revisions import REVISIONS
from mcp_resources.testing.client import Client, McpError, publish

E = TypeVar("E", bound=Exception)

_ODD_VALUES = ("..", "../../x", "/", "a b+c", "%", "%2e%2e", "'\"<>;--", "é漢😀", "-1", "9" * 300)
_CHILDREN_READ = 25


class HandlerContract:
    """Extend it, with ``TestCase`` or under ``pytest.mark.django_db``, and describe one entry.

    Set the attributes on the class, or on ``self`` in ``setUp`` or a fixture. A test that does
    not apply to the entry is skipped.
    """

    type: str
    address: str
    """The entry's URI or URI template."""
    config: Mapping[str, Any] = {}
    fields: Mapping[str, Any] = {}
    """Any other fields of the entry, as in a catalogue file."""
    contents: Mapping[str, Any]
    """What each URI reads as: text, bytes, or the value that its JSON holds."""
    missing: Sequence[str] = ()
    """URIs that fit the template, and are not found."""
    listed: Sequence[str] = ()
    """URIs that the template adds to ``resources/list``."""
    completions: Mapping[tuple[str, str], Sequence[str]] = {}
    """The suggestions for a variable and what has been typed of it."""
    bad_configs: Sequence[Mapping[str, Any]] = ()
    """Configs that cannot be published."""

    def make_user(self, name: str) -> Any:
        """A caller. Override it if the site's users need more than a name."""
        model: Any = get_user_model()
        return model._default_manager.get_or_create(**{model.USERNAME_FIELD: name})[0]

    def test_every_revision_reads_the_expected_content(self) -> None:
        self._publish()
        assert self.contents, "Give at least one URI in contents."
        for revision in REVISIONS:
            self._check_contents(self._client(revision=revision))

    def test_what_is_missing_is_not_found(self) -> None:
        self._publish()
        client = self._client()
        for uri in (*self.missing, f"other-{next(iter(self.contents))}"):
            assert not client.finds(uri), f"{uri} was found."

    def test_what_is_listed_can_be_read(self) -> None:
        self._publish()
        client = self._client()
        templates, resources = client.templates(), client.resources()
        assert self.address in (resources | templates), "The entry is not listed."
        assert self.address not in client.incomplete, "The entry's list is not whole."
        for uri in self.listed:
            assert uri in resources, f"{uri} is not among {list(resources)}."
        prefix = self.address.partition("{")[0]
        for uri in islice((uri for uri in resources if uri.startswith(prefix)), _CHILDREN_READ):
            assert client.finds(uri), f"{uri} is listed, and not found."

    def test_odd_variables_crash_nothing(self) -> None:
        template = Definition.of(self._publish()).template
        if template is None:
            raise SkipTest("Does not apply: the address has no variables.")
        client = self._client()
        for value in _ODD_VALUES:
            uri = template.expand(dict.fromkeys(template.variables, value))
            errors = [_raised(McpError, client.contents, uri)]
            for variable in template.variables:
                errors.append(_raised(McpError, client.complete, self.address, variable, value))
            for error in filter(None, errors):
                assert "errorId" not in (error.data or {}), f"{value!r} crashed the handler."

    def test_variables_are_completed(self) -> None:
        if not self.completions:
            raise SkipTest("Does not apply: no completions are given.")
        self._publish()
        for (variable, typed), expected in self.completions.items():
            values = self._client().complete(self.address, variable, typed)
            assert values == list(expected), f"{variable}={typed!r} is completed as {values}."

    def test_content_over_the_limit_is_refused(self) -> None:
        self._publish()
        client = self._client()
        uri = max(self.contents, key=lambda uri: len(client.read(uri)))
        limits = {**getattr(settings, "MCP_RESOURCES", {}), "MAX_CONTENT_BYTES": 1}
        if len(client.read(uri)) <= 1:
            raise SkipTest("Does not apply: no content is longer than one byte.")
        with override_settings(MCP_RESOURCES=limits):
            error = _raised(McpError, client.read, uri)
        assert error is not None, f"{uri} was served, though it is over the limit."
        assert "limit" in error.message, f"The error names no limit: {error}"

    def test_shared_content_is_the_same_for_another_caller(self) -> None:
        if not Definition.of(self._publish()).handler.shared:
            raise SkipTest("Does not apply: the type's content is not shared.")
        self._check_contents(Client(self.make_user("contract-other")))

    def test_a_hidden_or_retired_entry_does_not_exist(self) -> None:
        entry = self._publish(access={"scopes": ["contract:read"]})
        allowed = self._client(scopes=["contract:read"])
        self._check_contents(allowed)
        self._check_absent(self._client())
        self._check_absent(Client())
        publishing.retire([entry], user=SYSTEM)
        self._check_absent(allowed)

    def test_an_exported_config_means_the_same(self) -> None:
        entry = self._publish()
        exported = json.loads(json.dumps(Definition.of(entry).to_json(portable=True)))
        again = self._publish(config=exported["config"])
        assert again.live_id == entry.live_id, f"{exported['config']} made a new version."

    def test_a_bad_config_is_refused_by_field(self) -> None:
        if not self.bad_configs:
            raise SkipTest("Does not apply: no bad_configs are given.")
        for config in self.bad_configs:
            error = _raised(ValidationError, self._publish, config=config)
            assert error is not None, f"{config} was published."
            assert any(key.startswith("config") for key in error.message_dict), error

    def _publish(self, **changes: Any) -> Entry:
        fields = {"config": dict(self.config), **self.fields, **changes}
        return publish(self.address, self.type, **fields)

    def _client(self, **options: Any) -> Client:
        return Client(self.make_user("contract-reader"), **options)

    def _check_contents(self, client: Client) -> None:
        for uri, expected in self.contents.items():
            content = client.read(uri)
            read = content if isinstance(expected, str | bytes) else json.loads(content)
            assert read == expected, f"{uri} reads as {read!r}, not as {expected!r}."

    def _check_absent(self, client: Client) -> None:
        shown = client.resources() | client.templates()
        for uri in (self.address, *self.listed):
            assert uri not in shown, f"{uri} is still listed."
        for uri in self.contents:
            assert not client.finds(uri), f"{uri} can still be read."


def _raised(kind: type[E], function: Callable[..., Any], *args: Any, **kwargs: Any) -> E | None:
    try:
        function(*args, **kwargs)
    except kind as error:
        return error
    return None
