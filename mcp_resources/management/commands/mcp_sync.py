"""``manage.py mcp_sync``"""

import math
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from mcp_resources import search
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.syncing import looks, reports
from mcp_resources.models import Entry, SyncState


class Command(BaseCommand):
    help = "Look for new commits in the repositories of published entries, and exit when done."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "addresses", nargs="*", metavar="ADDRESS", help="Only these, such as docs://{+path}."
        )

    def handle(self, *args: Any, addresses: list[str], verbosity: int, **options: Any) -> None:
        followed = Entry.objects.filter(pk__in=SyncState.objects.values("pk")).order_by("pk")
        entries = {e.address_key: e for e in followed.select_related("live") if looks.is_synced(e)}
        if unknown := [each for each in addresses if Entry.key_of(each) not in entries]:
            raise CommandError(f"No published entry follows a repository at {', '.join(unknown)}.")
        failures = []
        for entry in [entries[Entry.key_of(each)] for each in addresses] or entries.values():
            # Another process's lease ends by itself.
            outcome = looks.sync(entry, user=SYSTEM, patience=math.inf)
            report = reports.report(entry.pk)
            if report.failure:
                failures.append(f"{entry.address}: {report.failure}")
            elif verbosity:
                self.stdout.write(f"{entry.address}: {outcome}. {report.summary}")
                for path, reason in report.skipped.items():
                    self.stdout.write(f"  Left out {path}: {reason}.")
        search.finish_stored()
        if failures:
            raise CommandError("\n".join(failures))
        if verbosity and not entries:
            self.stdout.write("No published entry follows a repository.")
