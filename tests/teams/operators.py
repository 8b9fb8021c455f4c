"""Operators in teams, and a set of objects for each team."""

from django.contrib.auth.models import Permission
from django.test import Client

from mcp_resources.actions import collections, connections, datasources
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Collection, Connection, DataSource, Entry, Tag
from tests.api.conftest import Api
from tests.support import catalogue


class Operator:
    """A staff user with the app's permissions but ``manage_all``, in the admin and the API."""

    def __init__(self, name, *groups, manages_all=False):
        self.user = catalogue.user(name, groups=groups, is_staff=True)
        ours = Permission.objects.filter(content_type__app_label="mcp_resources")
        self.user.user_permissions.set(ours if manages_all else ours.exclude(codename="manage_all"))
        self.admin = Client()
        self.admin.force_login(self.user)
        self.api = Api(catalogue.token(name, scopes=["catalogue:manage"]))


class Team:
    """A group with one member and one of each thing. Every name in them starts with the team's."""

    def __init__(self, name):
        self.name, self.member = name, Operator(f"member-of-{name}", name)
        own = {"owner": name}
        about = {**own, "tags": [f"{name}-tag"], "title": f"{name}-title"}
        self.resource = catalogue.publish(
            f"docs://{name}-page", f"{name}-text", access={"scopes": [f"{name}-scope"]}, **about
        )
        self.template = catalogue.publish(f"docs://{name}-area/{{+path}}", f"{name}-text", **about)
        self.tag = Tag.objects.get(name=f"{name}-tag")
        self.collection = collections.save({"slug": f"{name}-collection", **about}, user=SYSTEM)
        self.source = datasources.save({"slug": f"{name}-source", **own}, user=SYSTEM)
        self.connection = connections.save(
            {"name": f"{name}-server", "scheme": "https", "host": f"{name}-host.invalid", **own},
            user=SYSTEM,
        )

    def objects(self):
        """Each starting object, by its path in the admin and in the API."""
        return {
            ("resource", "resources"): self.resource,
            ("resourcetemplate", "templates"): self.template,
            ("collection", "collections"): self.collection,
            ("connection", "connections"): self.connection,
            ("datasource", "datasources"): self.source,
            ("tag", "tags"): self.tag,
        }

    def state(self):
        """Every column of all that the team owns, with its tags and groups."""
        related = {Entry: ["tags__name", "groups"], Collection: ["tags__name", "groups"]}
        return [
            sorted(map(repr, rows.values_list(*columns, *related.get(model, ()))))
            for model in (Entry, Collection, Connection, DataSource)
            for rows in [model.objects.filter(owner__name=self.name)]
            for columns in [[field.attname for field in model._meta.fields]]
        ]


def text_entry(address, **fields):
    """A ``text`` entry for the API or a file."""
    key = "uriTemplate" if "{" in address else "uri"
    return {key: address, "name": "entry", "type": "text", "config": {"text": "hi"}, **fields}
