"""The task that indexes a data source, for whichever queue ``TASK_BACKEND`` names."""

import logging
import time
from contextlib import closing
from importlib import import_module
from typing import Any

import django

from mcp_resources.core import conf
from mcp_resources.search.datasources import worker

logger = logging.getLogger(__name__)

# After this long a task ends and is enqueued again, so that one source cannot hold up the rest.
TURN_SECONDS = 10

_tasks: Any = import_module("django.tasks" if django.VERSION >= (6, 0) else "django_tasks")


@_tasks.task(backend=conf.current().TASK_BACKEND)  # type: ignore[untyped-decorator]
def index_source(source_id: int) -> None:
    """Sync a data source if that is due, and index its waiting documents."""
    end = time.monotonic() + TURN_SECONDS
    try:
        with closing(worker.work(source_id)) as documents:
            for _document in documents:
                if time.monotonic() > end:
                    break
    except Exception:
        # Not every back end logs a task that fails.
        logger.exception("Indexing data source %s broke off.", source_id)
        raise
