"""Index HTML again. 0.1.0 could drop a page's text when its tags or access changed."""

from datetime import timedelta
from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone


def note_pages(apps: Any, schema_editor: Any) -> None:
    entries, passages, notes = (
        apps.get_model("mcp_resources", name).objects.using(schema_editor.connection.alias)
        for name in ("Entry", "Passage", "Unindexed")
    )
    pages = entries.filter(
        Q(live__descriptor__icontains='"mimeType":"text/html')
        | Q(live__descriptor__icontains='"mimeType":"application/xhtml'),
        live__type__in=["text", "upload"],
    ).values_list("pk", flat=True)
    # The indexer would take the damaged text from these rather than read the file.
    passages.filter(entry__in=pages).only("pk").delete()
    # Only a note of some age is taken up by a process that did not write it.
    since = timezone.now() - timedelta(days=1)
    notes.bulk_create((notes.model(entry_id=pk, since=since) for pk in pages), 500)


class Migration(migrations.Migration):
    dependencies = [("mcp_resources", "0003_deferred_edit")]
    operations = [migrations.RunPython(note_pages, migrations.RunPython.noop)]
