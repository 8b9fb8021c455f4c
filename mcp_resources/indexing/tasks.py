"""The task that indexes a source, for whichever queue ``TASK_BACKEND`` names."""

import logging
import time
from contextlib import closing
from importlib import import_module
from typing import Any

import django

from mcp_resources import search
from mcp_resources.core import conf

logger = logging.getLogger(__name__)

# After this long a task ends and is enqueued again, so that one source cannot hold up the rest.
TURN_SECONDS = 10

_tasks: Any = import_module("django.tasks" if django.VERSION >= (6, 0) else "django_tasks")


@_tasks.task(backend=conf.current().TASK_BACKEND)  # type: ignore[untyped-decorator]
def index_source(source_id: int, kind: str = search.DATA_SOURCE) -> None:
    """Do the waiting work of one source of the indexing queue, such as a data source."""
    end = time.monotonic() + TURN_SECONDS
    try:
        with closing(search.work(kind, source_id)) as items:
            for _item in items:
                if time.monotonic() > end:
                    break
    except Exception:
        # Not every back end logs a task that fails.
        logger.exception("Indexing %s %s broke off.", kind, source_id)
        raise
