"""The full-text index, which is different SQL on each database."""

from typing import Any

from django.db import migrations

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
    dependencies = [("mcp_resources", "0001_initial")]
    operations = [migrations.RunPython(create_index, drop_index)]
