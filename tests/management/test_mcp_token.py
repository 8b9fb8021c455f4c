"""``manage.py mcp_token``."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from mcp_resources.models import Token
from tests.support.catalogue import publish, user
from tests.support.clients import PATIENCE

pytestmark = pytest.mark.django_db


def mcp_token(*arguments):
    output = StringIO()
    call_command("mcp_token", *arguments, stdout=output)
    return output.getvalue()


def test_a_created_token_is_the_whole_output_and_works_until_it_is_revoked(dial):
    user("ann")
    publish("docs://pay", access={"scopes": ["pay:read", "hr"]})
    (secret,) = mcp_token("create", "ann", "--scope", "pay:read", "--scope", "hr").splitlines()
    client = dial(secret)
    assert client.finds("docs://pay")
    assert secret not in mcp_token("revoke", secret)
    assert client.closed.wait(PATIENCE)


def test_the_list_shows_each_tokens_state_and_no_secret():
    user("ann")
    user("bob")
    secret = mcp_token("create", "ann", "--name", "laptop\x1b[2J", "--days", "30").strip()
    mcp_token("create", "bob")
    mcp_token("revoke", str(Token.objects.get(user__username="bob").pk))
    _, ann, bob = mcp_token("list").splitlines()
    expiry = str(timezone.localdate() + timedelta(30))
    assert ann.split()[1:] == [secret[:10], "ann", "valid", expiry, "-", r"'laptop\x1b[2J'"]
    assert bob.split()[2:] == ["bob", "revoked", "never", "-"]
    assert "ann" not in mcp_token("list", "bob")


def test_revoking_is_all_or_nothing_and_can_be_repeated():
    user("ann")
    prefix = mcp_token("create", "ann")[:10]
    with pytest.raises(CommandError, match="matches no token"):
        mcp_token("revoke", prefix, "9" * 30)
    assert "is revoked" in mcp_token("revoke", prefix)
    assert "was revoked already" in mcp_token("revoke", prefix)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], 'no user "nobody"'),
        (["gone"], "not active"),
        (["ann", "--scope", "two words"], "is not a scope"),
        (["ann", "--days", "0"], "between 1 and"),
        (["ann", "--days", "9999999999"], "between 1 and"),
    ],
)
def test_a_bad_request_names_its_cause_and_creates_nothing(arguments, cause):
    user("ann")
    user("gone", is_active=False)
    with pytest.raises(CommandError, match=cause):
        mcp_token("create", *arguments)
    assert not Token.objects.exists()
