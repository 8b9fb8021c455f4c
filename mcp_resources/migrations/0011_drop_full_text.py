"""Drop the FTS5 or GIN index. Every entry is noted, and ``migrate`` indexes it when it ends."""

import hashlib
from datetime import timedelta
from functools import partial
from importlib import import_module
from typing import Any

from django.db import migrations
from django.utils import timezone

full_text = import_module("mcp_resources.migrations.0002_search_index")


def carry_over(apps: Any, schema_editor: Any) -> None:
    entries, old, items, passages, notes = (
        apps.get_model("mcp_resources", name).objects.using(schema_editor.connection.alias)
        for name in ("Entry", "Passage", "SearchItem", "SearchPassage", "Unindexed")
    )
    published = entries.filter(status="published")
    # The indexer takes an upload's text from here, so that migrating need not read every PDF.
    for pk, version in list(published.filter(live__type="upload").values_list("pk", "live")):
        pieces = old.filter(entry=pk, version_id=version).order_by("position")
        text = "".join(pieces.values_list("text", flat=True))
        identity = hashlib.sha256(f"entry\0{pk}".encode()).hexdigest()
        if text and not items.filter(identity=identity).exists():
            fields = {"data": {}, "labels": [], "markup": False, "size": len(text)}
            item = items.create(identity=identity, source="entry", key=pk, stamp=version, **fields)
            passages.create(item=item, offset=0, term_count=0, text=text)
    # Only a note of some age is taken up by a process that did not write it.
    since = timezone.now() - timedelta(days=1)
    ids = published.values_list("pk", flat=True)
    notes.bulk_create((notes.model(entry_id=pk, since=since) for pk in ids), 500)


class Migration(migrations.Migration):
    dependencies = [("mcp_resources", "0010_manifest_links")]
    operations = [
        migrations.RunPython(carry_over, migrations.RunPython.noop),
        migrations.RunPython(
            partial(full_text.run, full_text.REMOVE), partial(full_text.run, full_text.CREATE)
        ),
        migrations.DeleteModel("Posting"),
        migrations.DeleteModel("Passage"),
    ]
