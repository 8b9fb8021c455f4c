"""Find the user that a command names."""

from typing import Any

from django.contrib.auth import get_user_model
from django.core.management.base import CommandError
from django.db import DatabaseError


def find_user(username: str) -> Any:
    """The user with this name, or a ``CommandError`` that says why there is none."""
    model = get_user_model()
    try:
        return model._default_manager.get_by_natural_key(username)
    except model.DoesNotExist:
        raise CommandError(f'There is no user "{username}".') from None
    except DatabaseError as error:
        raise CommandError(
            f'The database cannot be read: {error}\nIf it is new, run "manage.py migrate".'
        ) from None
