"""``python -m tests.releases.teams``: upgrade a release's site, and work on it as two teams."""

import django
from django.core.management import call_command
from django.db import connection
from django.test.utils import setup_test_environment


def released_permissions():
    with connection.cursor() as cursor:
        cursor.execute("SELECT id FROM auth_permission")
        return [pk for (pk,) in cursor.fetchall()]


def work(permissions):
    from mcp_resources.actions.teams import OWNED
    from mcp_resources.models import Entry
    from tests.support.admin_forms import url
    from tests.teams.operators import Operator, text_entry

    ann, bob = Operator("ann", "finance"), Operator("bob", "sales")
    paths = ("resources/", "templates/", "collections/", "connections/", "datasources/")
    stored = sum(model.objects.count() for model in OWNED)
    for each in (ann, bob):
        each.user.user_permissions.set(permissions)
        listed = [row for path in paths for row in each.api("GET", path)["results"]]
        assert len(listed) == stored
        assert not any({"owner", "publishAt", "expiresAt", "submitted"} & set(r) for r in listed)
        each.api("GET", "audit/", status=403)

    # Only finance reads this one, which gives finance no say over it.
    pay = Entry.objects.get(address="docs://pay")
    path = f"resources/{pay.pk}/"
    assert bob.admin.get(url(pay)).status_code == 200
    bob.api("PATCH", path, {"config": {"text": "new bands"}})
    bob.api("POST", path + "publish/")
    assert Entry.objects.get(pk=pay.pk).live.config["text"] == "new bands"
    assert "owner" not in ann.api("POST", "resources/", text_entry("docs://before"), 201)

    ann.api("PATCH", path, {"owner": "finance"})
    bob.api("GET", path, status=404)
    assert "bands" not in bob.admin.get(url(pay), follow=True).text
    assert ann.api("POST", "resources/", text_entry("docs://after"), 201)["owner"] == "finance"
    assert "owner" not in bob.api("POST", "resources/", text_entry("docs://shared"), 201)


if __name__ == "__main__":
    django.setup()
    setup_test_environment()
    released = released_permissions()
    call_command("migrate", verbosity=0)
    work(released)
