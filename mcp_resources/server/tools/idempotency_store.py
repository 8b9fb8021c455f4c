"""Where the outcomes of calls with an idempotency key are kept."""

from datetime import datetime, timedelta
from typing import Protocol

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from mcp_resources.core import conf
from mcp_resources.models import CallRecord


class IdempotencyStore(Protocol):
    """The part of Django's cache API that a store needs. All processes must share it."""

    def add(self, key: str, value: str, timeout: float, /) -> bool:
        """Keep a value for some seconds, unless the key has one. Only one caller gets True."""

    def get(self, key: str, /) -> str | None:
        """The value, unless it has expired."""

    def set(self, key: str, value: str, timeout: float, /) -> object:
        """Replace a value."""

    def delete(self, key: str, /) -> object:
        """Forget a value."""


class DatabaseStore:
    """The default store: a table, from which expired records are pruned."""

    def add(self, key: str, value: str, timeout: float, /) -> bool:
        CallRecord.objects.filter(key=key, expires_at__lte=timezone.now()).delete()
        try:
            with transaction.atomic():
                CallRecord.objects.create(key=key, value=value, expires_at=_after(timeout))
        except IntegrityError:
            return False
        return True

    def get(self, key: str, /) -> str | None:
        found = CallRecord.objects.filter(key=key, expires_at__gt=timezone.now())
        return found.values_list("value", flat=True).first()

    def set(self, key: str, value: str, timeout: float, /) -> None:
        CallRecord(key=key, value=value, expires_at=_after(timeout)).save()

    def delete(self, key: str, /) -> None:
        CallRecord.objects.filter(key=key).delete()


def store() -> IdempotencyStore:
    """The store that ``IDEMPOTENCY_STORE`` names: an object, or a class to make one of."""
    found = import_string(conf.current().IDEMPOTENCY_STORE)
    made: IdempotencyStore = found() if isinstance(found, type) else found
    return made


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)
