"""The admin's lists over 100,000 entries and a million audit rows: time and queries."""

import statistics
import time
from datetime import timedelta
from typing import Any

from benchmarks import catalogues, harness

ORIGINALS, COPIES = 1000, 100
TEAMS = 200
AUDIT_ROWS = 1_000_000
LIMIT_MS = 300

PAGES = [
    "resource/",
    "resource/?p=900",
    "resource/?o=1",
    "resource/?o=2&p=500",
    "resource/?q=copy-77",
    "resource/?q=absent",
    "resource/?status=published&type=text",
    "resource/?status=changed",
    "resource/?status=gone",
    "resource/?visibility__exact=public",
    "resource/?tag=part-7",
    "resource/?tag=part-7&q=copy-7&status=published",
    "resource/?owner=1",
    "resource/?owner=none",
    "resource/add/",
    "resourcetemplate/",
    "tag/",
    "usage/",
    "resource/who-sees-what/",
    "",
    "audit/",
    "audit/?after=5000",
    "audit/?user=user-7",
    "audit/?user=absent",
    "audit/?client=client-7",
    "audit/?uri=docs://7",
    "audit/?entry=7",
    "audit/?outcome=refused",
    "audit/?outcome=failed",
    "audit/?action=search",
    "audit/?action=fetch&user=user-7",
    "audit/searches/",
]


def fill_audit_trail() -> None:
    """Twenty days of reads by 500 users. A tenth are searches, and one in 97 is refused."""
    from django.db import connection, transaction
    from django.utils import timezone

    from mcp_resources.db import bulk_writes
    from mcp_resources.models import Audit

    start, entries = timezone.now() - timedelta(days=20), ORIGINALS * COPIES
    keys = [Audit.key_of(f"docs://{number}") for number in range(entries + 1)]
    adapt = connection.ops.adapt_datetimefield_value

    def row(n: int) -> dict[str, Any]:
        at, entry = adapt(start + timedelta(days=20) * n / AUDIT_ROWS), n * 7919 % entries + 1
        values = {"key": f"{n:032}", "at": at, "last_at": at, "count": 1, "address": "192.0.2.1"}
        values |= {"username": f"user-{n % 499}", "client": f"client-{n % 53}", "collection": ""}
        values |= {
            "credential": f"mcp_{n % 499}",
            "version": "1",
            "outcome": "ok" if n % 97 else "refused",
        }
        if n % 10:
            read = {"uri": f"docs://{entry}", "uri_key": keys[entry], "entry_id": entry}
            return values | read | {"action": "read", "query": "", "unread_results": ""}
        search = {"action": "search", "query": f"words {entry}", "unread_results": keys[entry]}
        return values | {"uri": "", "uri_key": "", "entry_id": None} | search

    with transaction.atomic():
        bulk_writes.insert(Audit, list(row(0)), (row(n).values() for n in range(AUDIT_ROWS)))


def fill() -> None:
    """Publish documents, and copy their rows in SQL, which is far quicker than publishing all."""
    from django.contrib.auth.models import Group
    from django.db import connection, transaction
    from django.db.models import F
    from django.utils import timezone

    from mcp_resources.models import Entry, Usage, Version

    harness.publish(catalogues.documents(range(ORIGINALS)))
    Usage.objects.bulk_create(
        Usage(entry_id=pk, hour=timezone.now(), reads=pk, errors=pk == 1)
        for pk in range(1, ORIGINALS + 1, 10)
    )
    with transaction.atomic(), connection.cursor() as cursor:
        for copy in range(1, COPIES):
            own = {key: f"{key} + {copy * ORIGINALS}" for key in ("id", "entry_id", "live_id")}
            own["address"] = f"address || '/copy-{copy}'"
            own["address_key"] = f"substr(address_key, 1, 60) || '-{copy}'"
            for model in (Entry, Version, Entry.tags.through, Usage):
                table, names = model._meta.db_table, [str(f.column) for f in model._meta.fields]
                values = ", ".join(own.get(name, f'"{name}"') for name in names)
                columns = ", ".join(f'"{name}"' for name in names)
                source = f"{table} WHERE id <= {ORIGINALS}"
                if model is Usage:
                    source = f"{table} WHERE entry_id <= {ORIGINALS}"
                cursor.execute(f"INSERT INTO {table} ({columns}) SELECT {values} FROM {source}")
    Group.objects.bulk_create(Group(pk=pk, name=f"team-{pk}") for pk in range(1, TEAMS + 1))
    # The originals keep no owner, so that a member's lists hold both kinds.
    Entry.objects.filter(pk__gt=ORIGINALS).update(owner=F("pk") % TEAMS + 1)
    fill_audit_trail()
    if connection.vendor == "postgresql":
        # Autovacuum would have done this by the time that a catalogue is so large.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
    assert Entry.objects.count() == ORIGINALS * COPIES


def measure(client: Any, who: str, page: str) -> list[object]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    times = []
    for _ in range(3):
        with CaptureQueriesContext(connection) as queries:
            started = time.perf_counter()
            response = client.get(f"/admin/mcp_resources/{page}", follow=True)
            times.append((time.perf_counter() - started) * 1000)
        assert response.status_code == 200, page
    return [
        *harness.at_most(f"{who}: {page}", statistics.median(times), LIMIT_MS, "ms"),
        len(queries),
    ]


def main() -> None:
    with harness.scratch_site():
        from django.contrib.auth.models import Permission, User
        from django.test import Client

        fill()
        member = User.objects.create_user("member", is_staff=True)
        member.groups.add(1)
        member.user_permissions.set(Permission.objects.exclude(codename="manage_all"))
        rows = []
        for user in (User.objects.create_superuser("superuser"), member):
            client = Client(headers={"Host": "localhost"})
            client.force_login(user)
            rows += [measure(client, user.username, page) for page in PAGES]
        harness.table(
            f"The admin at {ORIGINALS * COPIES:,} entries, {TEAMS} teams, on {harness.database()}",
            ["Page", "Median of 3", "Target", "Queries"],
            rows,
        )
    harness.finish()


if __name__ == "__main__":
    main()
