"""Hide followed files until they are synced again, where ``exclude`` now leaves out more."""

import re
from typing import Any

from django.db import migrations
from django.utils import timezone

_MAY_HOLD_SEVERAL = re.compile(r"""[\s,;|\\"']|[^\x00-\x7f]""")


def sync_again(apps: Any, schema_editor: Any) -> None:
    sources, documents = (
        apps.get_model("mcp_resources", name).objects.using(schema_editor.connection.alias)
        for name in ("DataSource", "Document")
    )
    for pk, config in list(sources.values_list("pk", "follows__live__config")):
        if any(_MAY_HOLD_SEVERAL.search(str(line)) for line in (config or {}).get("exclude") or ()):
            followed = documents.filter(source=pk).exclude(origin="")
            followed.update(origin_version=None, origin_stamp="")
            sources.filter(pk=pk).update(sync_due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("mcp_resources", "0008_owners")]
    operations = [migrations.RunPython(sync_again, migrations.RunPython.noop)]
