"""Add ``indexed`` and the state of the content index. A ``model`` entry from 0.1.0 gets no."""

import hashlib
from functools import partial
from typing import Any

import django.db.models.deletion
import orjson
from django.db import migrations, models

DIGESTED = (
    *("name", "title", "description", "mime_type", "size", "icons", "annotations", "meta"),
    *("type", "version_label", "cache", "timeout", "direct_fetch", "config"),
)


def set_indexed(indexed: bool | None, apps: Any, schema_editor: Any) -> None:
    """Nobody who published these agreed to a copy of their rows. A digest covers the field."""
    for name in ("Entry", "Version", "DeferredEdit"):
        rows = apps.get_model("mcp_resources", name).objects.using(schema_editor.connection.alias)
        for values in list(rows.filter(type="model").values("pk", *DIGESTED)):
            row = rows.filter(pk=values.pop("pk"))
            values |= {} if indexed is None else {"indexed": indexed}
            digest = hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS))
            row.update(indexed=indexed, digest=digest.hexdigest())


class Migration(migrations.Migration):
    dependencies = [
        ("mcp_resources", "0011_drop_full_text"),
    ]

    operations = [
        migrations.CreateModel(
            name="ContentIndex",
            fields=[
                ("entry_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("type", models.CharField(max_length=64)),
                ("prefix", models.TextField()),
                ("version_id", models.BigIntegerField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("swept_at", models.DateTimeField(null=True)),
                ("error", models.TextField()),
                ("is_reading", models.BooleanField(default=False)),
                ("is_complete", models.BooleanField(default=False)),
                ("revision", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="deferrededit",
            name="indexed",
            field=models.BooleanField(
                blank=True,
                choices=[(None, "As usual for its type"), (True, "Yes"), (False, "No")],
                help_text="Search keeps a copy of the text. That is usual for stored content, server folders and models, and not for other servers, which may be huge.",
                null=True,
                verbose_name="search its content",
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="indexed",
            field=models.BooleanField(
                blank=True,
                choices=[(None, "As usual for its type"), (True, "Yes"), (False, "No")],
                help_text="Search keeps a copy of the text. That is usual for stored content, server folders and models, and not for other servers, which may be huge.",
                null=True,
                verbose_name="search its content",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="indexed",
            field=models.BooleanField(
                blank=True,
                choices=[(None, "As usual for its type"), (True, "Yes"), (False, "No")],
                help_text="Search keeps a copy of the text. That is usual for stored content, server folders and models, and not for other servers, which may be huge.",
                null=True,
                verbose_name="search its content",
            ),
        ),
        migrations.CreateModel(
            name="ContentNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("uri", models.TextField()),
                ("urgent", models.BooleanField()),
                ("token", models.CharField(max_length=16)),
                ("error", models.TextField()),
                (
                    "index",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="mcp_resources.contentindex",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("urgent", True)),
                        fields=["index"],
                        name="mcp_note_urgent",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("index", "key"), name="mcp_content_note")
                ],
            },
        ),
        migrations.RunPython(partial(set_indexed, False), partial(set_indexed, None)),
    ]
