"""What a caller may not see does not exist for that caller."""

import pytest
from django.contrib.auth.models import Group
from websockets.exceptions import InvalidStatus

from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from tests.support.catalogue import only, publish, token, user
from tests.support.clients import RpcFailure

RULES = {
    "docs://public": {"visibility": "public"},
    "docs://members": {},
    "docs://hr": only("hr"),
    "docs://payroll": only("hr", scopes=["pay:read"]),
    "docs://scoped": {"visibility": "public", "scopes": ["pay:read"]},
    "docs://nobody": only(),
}


def test_each_caller_lists_and_reads_just_what_the_rules_allow(configure, dial):
    configure(ALLOW_ANONYMOUS=True)
    for uri, rule in RULES.items():
        publish(uri, access=rule)
    user("root", is_superuser=True, is_staff=True)
    callers = [
        (None, "public"),
        (token(), "members public"),
        (token("root"), "members public"),
        (token("clerk", groups=["hr"]), "hr members public"),
        (token("clerk", scopes=["pay:read"]), "hr members payroll public scoped"),
        (token(scopes=["pay:read"]), "members public scoped"),
    ]
    # Twice, so that the second round is served from cached pages and content.
    for secret, names in callers * 2:
        client, expected = dial(secret), [f"docs://{name}" for name in names.split()]
        assert list(client.resources()) == expected
        assert sorted(filter(client.finds, RULES)) == expected


def test_a_hidden_entry_gives_the_same_errors_as_none(dial):
    def errors():
        found = []
        for ask in (lambda: client.read("docs://a"), lambda: client.complete("docs://{x}", "y")):
            with pytest.raises(RpcFailure) as caught:
                ask()
            found.append(caught.value.args)
        return found

    client = dial()
    before = errors()
    publish("docs://{x}", access=only("hr"))
    assert errors() == before
    assert client.templates() == {}


def test_groups_are_held_by_key_and_none_left_means_nobody(dial):
    publish("docs://pay", access=only("hr"))
    client = dial(token(groups=["hr"]))
    Group.objects.filter(name="hr").update(name="people")
    assert client.finds("docs://pay")
    Group.objects.get().delete()
    user(groups=["hr"])
    assert not client.finds("docs://pay")


def test_a_collection_narrows_and_never_widens(dial_each):
    publish("docs://leave", tags=["hr"])
    publish("docs://pay", tags=["hr"], access=only("hr"))
    publish("docs://prices", tags=["sales"])
    spec = {"slug": "people", "tags": ["hr"], "instructions": "Ask about leave."}
    collections.save(spec | {"access": {"visibility": "public"}}, user=SYSTEM)
    collections.save({"slug": "empty"}, user=SYSTEM)
    client = dial_each(path="/mcp/people")
    assert list(client.resources()) == ["docs://leave"]
    assert not client.finds("docs://prices")
    assert not client.finds("docs://pay")
    introduction = client.call("server/discover") if client.stateless else client.introduction
    assert introduction["instructions"] == "Ask about leave."
    assert dial_each(path="/mcp/empty/").resources() == {}


def test_a_collection_that_is_closed_to_a_caller_is_not_there(dial):
    publish("docs://leave", tags=["hr"])
    collection = collections.save({"slug": "people", "tags": ["hr"]}, user=SYSTEM)
    client = dial(path="/mcp/people")
    assert client.finds("docs://leave")
    collections.save({"slug": "people", "access": only()}, collection, user=SYSTEM)
    with pytest.raises(RpcFailure, match="no collection"):
        client.read("docs://leave")
    for slug in ("people", "absent"):
        with pytest.raises(InvalidStatus, match="404"):
            dial(path=f"/mcp/{slug}")
