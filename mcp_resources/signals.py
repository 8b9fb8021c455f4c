"""Django signals, sent after commit in the process that made the change."""

from django.dispatch import Signal

entry_published = Signal()
"""Sent with ``entry``, ``version`` and ``user``, after a publish or a rollback."""

entry_retired = Signal()
"""Sent with ``entry`` and ``user``."""
