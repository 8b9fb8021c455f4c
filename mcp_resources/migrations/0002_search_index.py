"""The full-text index, which is different SQL on each database."""

from functools import partial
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
REMOVE = {
    "sqlite": [
        *(f"DROP TRIGGER {FTS}_{event}" for event in ("insert", "delete", "update")),
        f"DROP TABLE {FTS}",
    ],
    "postgresql": [f"DROP INDEX {POSTINGS}_gin"],
}


def run(statements: dict[str, list[str]], apps: Any, schema_editor: Any) -> None:
    for statement in statements.get(schema_editor.connection.vendor, ()):
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("mcp_resources", "0001_initial")]
    operations = [migrations.RunPython(partial(run, CREATE), partial(run, REMOVE))]
