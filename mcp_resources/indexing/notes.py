"""Turn announced changes into work for the index.

Any process that saves a row runs this, so it imports nothing of search.
"""

from typing import Any

from django.utils import timezone

from mcp_resources.db.changes import Kind, Touched
from mcp_resources.models import ContentIndex, ContentNote


def contents_changed(touched: Touched, **kwargs: Any) -> None:
    """Note each changed URI under an indexed entry, and have each changed back end swept."""
    if uris := touched.get(Kind.URI):
        for entry_id, prefix in ContentIndex.objects.order_by("pk").values_list("pk", "prefix"):
            ContentNote.add(entry_id, (uri for uri in uris if uri.startswith(prefix)), urgent=True)
    if types := touched.get(Kind.BACK_END):
        ContentIndex.objects.filter(type__in=types).update(due_at=timezone.now())
