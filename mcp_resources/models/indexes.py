"""An index that lets SQLite list entries without reading their rows."""

from typing import Any

from django.db import models


class ListIndex(models.Index):
    """Covers every column that a list filters, searches or sorts by.

    SQLite keeps an entry's content in its row, so a scan of the table reads the whole catalogue.
    Other databases limit the length of an index's values, and get it without the text columns.
    """

    TEXT = ("name", "title", "address")

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **kwargs: Any) -> Any:
        text = () if schema_editor.connection.vendor == "sqlite" else self.TEXT
        fields = [field for field in self.fields if field not in text]
        index = models.Index(fields=fields, name=self.name)
        return index.create_sql(model, schema_editor, using, **kwargs)
