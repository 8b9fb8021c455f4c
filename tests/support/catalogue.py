"""Short ways to fill the catalogue through its actions."""

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group, Permission

from mcp_resources.actions import tokens
from mcp_resources.actions.entries import drafts, publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry


def draft(address, text="hello", **fields):
    """Save an entry, a ``text`` one by default, or replace the draft at that address."""
    key = "uriTemplate" if "{" in address else "uri"
    config = {} if "type" in fields else {"text": text}
    data = {key: address, "name": "entry", "type": "text", "config": config, **fields}
    for name in (data.get("access") or {}).get("groups", ()):
        Group.objects.get_or_create(name=name)
    return drafts.save(data, Entry.objects.filter(address=address).first(), user=SYSTEM)


def publish(address, text="hello", **fields):
    entry = draft(address, text, **fields)
    publishing.publish([entry], user=SYSTEM)
    return entry


def retire(address):
    publishing.retire(Entry.objects.filter(address=address), user=SYSTEM)


def only(*groups, scopes=()):
    """An access rule for these groups."""
    return {"visibility": "groups", "groups": list(groups), "scopes": list(scopes)}


def user(username="reader", *, groups=(), permissions=(), **fields):
    """A user, whose password is its name. ``permissions`` are this app's code names."""
    model = get_user_model()
    account = model.objects.filter(username=username).first() or model.objects.create_user(
        username, password=username, **fields
    )
    for name in groups:
        account.groups.add(Group.objects.get_or_create(name=name)[0])
    for name in permissions:
        ours = Permission.objects.get(content_type__app_label="mcp_resources", codename=name)
        account.user_permissions.add(ours)
    return account


def token(username="reader", *, groups=(), scopes=(), **options):
    """The secret of a new token."""
    return tokens.issue(user(username, groups=groups), scopes=scopes, user=SYSTEM, **options)[1]
