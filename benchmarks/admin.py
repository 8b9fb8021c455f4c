"""The admin's lists over 100,000 entries and a million audit rows: time and queries."""

import statistics
import time
from datetime import timedelta
from typing import Any

from benchmarks import catalogues, harness

ORIGINALS, COPIES = 1000, 100
TEAMS = 200
AUDIT_ROWS, AUDIT_COPIES = 1_000_000, 500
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
    """Twenty days of reads by 499 users. A tenth are searches, and one in 97 is refused."""
    from django.db import connection, transaction
    from django.utils import timezone

    from mcp_resources.models import Audit

    now, entries, originals = timezone.now(), ORIGINALS * COPIES, AUDIT_ROWS // AUDIT_COPIES

    def row(n: int) -> Audit:
        who = {"username": f"user-{n % 499}", "credential": n % 499, "client": f"client-{n % 53}"}
        uri = f"docs://{n}"
        what = {"action": "read", "uri": uri, "uri_key": Audit.key_of(uri), "entry_id": n * 7919}
        if n % 10 == 0:
            what = {"action": "search", "query": f"words {n}", "unread_results": "0" * 16}
        return Audit(
            key=n, at=now, last_at=now, outcome="ok" if n % 97 else "refused", **who, **what
        )

    Audit.objects.bulk_create(map(row, range(originals)))
    table, names = Audit._meta.db_table, [str(f.column) for f in Audit._meta.fields[1:]]
    columns = ", ".join(f'"{name}"' for name in names)
    with transaction.atomic(), connection.cursor() as cursor:
        for copy in range(AUDIT_COPIES):
            own = {"key": f"'{copy:04}-' || key", "at": "%s"}
            own["entry_id"] = f"(entry_id + {copy * 97}) %% {entries} + 1"
            values = ", ".join(own.get(name, f'"{name}"') for name in names)
            at = now - timedelta(days=20) * (1 - copy / AUDIT_COPIES)
            cursor.execute(
                f"INSERT INTO {table} ({columns}) SELECT {values} FROM {table} WHERE id <= %s",
                [connection.ops.adapt_datetimefield_value(at), originals],
            )
    Audit.objects.filter(pk__lte=originals).delete()
    assert Audit.objects.count() == AUDIT_ROWS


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

    times, cpu_times = [], []
    for _ in range(3):
        with CaptureQueriesContext(connection) as queries:
            started, cpu_started = time.perf_counter(), time.process_time()
            response = client.get(f"/admin/mcp_resources/{page}", follow=True)
            times.append((time.perf_counter() - started) * 1000)
            cpu_times.append((time.process_time() - cpu_started) * 1000)
        assert response.status_code == 200, page
    return [
        *harness.at_most(f"{who}: {page}", statistics.median(times), LIMIT_MS, "ms"),
        f"{statistics.median(cpu_times):.0f} ms",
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
            ["Page", "Median of 3", "Target", "CPU time", "Queries"],
            rows,
        )
    harness.finish()


if __name__ == "__main__":
    main()
