"""What a site does after it has changed its decorated functions."""

from django.core.management.sql import emit_post_migrate_signal


def migrate(verbosity=0):
    """What ``migrate`` does once the tables are in place."""
    emit_post_migrate_signal(verbosity, False, "default")
