"""``manage.py mcp_reindex``"""

import time
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from mcp_resources import search

# Work brings more work, such as passages to embed, so the bar's total is counted this often.
COUNT_SECONDS = 2


class Command(BaseCommand):
    help = "Bring the search index up to date, with its embeddings, and exit when it is."

    def handle(self, *args: Any, verbosity: int, **options: Any) -> None:
        with tqdm(unit="item", disable=not verbosity, file=self.stderr._out) as bar:
            count_at = 0.0
            for _item in search.reindex():
                bar.update()
                if verbosity and time.monotonic() > count_at:
                    bar.total = bar.n + search.index_status().waiting
                    count_at = time.monotonic() + COUNT_SECONDS
            bar.total = bar.n
        status = search.index_status()
        if status.error:
            raise CommandError(
                f"The words are indexed, but SEARCH_MODEL {status.model} failed: {status.error}"
            )
        if verbosity:
            embedded = f", embedded by {status.model}" if status.model else ""
            self.stdout.write(
                f"The index is up to date: {status.items:,} items in {status.passages:,} "
                f"passages{embedded}."
            )
