from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import mcp_resources.models.search

POSTINGS = "mcp_resources_posting"
FTS = f"{POSTINGS}_fts"
ADD = f"INSERT INTO {FTS} (rowid, codes) VALUES (new.passage_id, new.codes);"
DROP = f"INSERT INTO {FTS} ({FTS}, rowid, codes) VALUES ('delete', old.passage_id, old.codes);"

CREATE = {
    "sqlite": [
        f"CREATE VIRTUAL TABLE {FTS} USING fts5(codes, content='', columnsize=0, detail=none, tokenize=ascii)",
        f"CREATE TRIGGER {FTS}_insert AFTER INSERT ON {POSTINGS} BEGIN {ADD} END",
        f"CREATE TRIGGER {FTS}_delete AFTER DELETE ON {POSTINGS} BEGIN {DROP} END",
        f"CREATE TRIGGER {FTS}_update AFTER UPDATE ON {POSTINGS} BEGIN {DROP} {ADD} END",
    ],
    "postgresql": [f"CREATE INDEX {POSTINGS}_gin ON {POSTINGS} USING gin (codes)"],
}


def create_index(apps: Any, schema_editor: Any) -> None:
    for statement in CREATE.get(schema_editor.connection.vendor, ()):
        schema_editor.execute(statement)


def drop_index(apps: Any, schema_editor: Any) -> None:
    # The rest goes with its table.
    schema_editor.execute(f"DROP TABLE IF EXISTS {FTS}")


class Migration(migrations.Migration):
    dependencies = [
        ("mcp_resources", "0003_call_records"),
    ]

    operations = [
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version_id", models.BigIntegerField(null=True)),
                ("position", models.PositiveIntegerField()),
                ("title", models.TextField()),
                ("about", models.TextField()),
                ("text", models.TextField()),
                (
                    "document",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="mcp_resources.document",
                    ),
                ),
                (
                    "entry",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="mcp_resources.entry",
                    ),
                ),
                (
                    "figure",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_resources.part",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Unindexed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("entry_id", models.BigIntegerField(db_index=True)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "passage",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="mcp_resources.passage",
                    ),
                ),
                ("codes", mcp_resources.models.search.CodesField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RunPython(create_index, drop_index),
    ]
