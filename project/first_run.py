"""The administrator, token and demo catalogue that a new site starts with."""

import os
import secrets
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.db import transaction

from mcp_resources.actions import tokens
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import importing
from mcp_resources.auth.verification import digest
from mcp_resources.models import Entry, Token

USERNAME = "admin"
DEMO = Path(__file__).with_name("demo.yaml")


class Login(NamedTuple):
    """An administrator, with those secrets of the first run that still work."""

    username: str
    password: str | None
    token: str | None


def credentials_file() -> Path:
    """A password and a token on each line: one for each database that was set up from here."""
    return Path(settings.DATA_DIR) / "credentials"


def set_up() -> None:
    """Prepare a site that has no superuser, and leave any other alone."""
    if User.objects.filter(is_superuser=True).exists():
        return
    if User.objects.filter(username=USERNAME).exists():
        raise CommandError(
            f'The user "{USERNAME}" exists and is no superuser. Run "manage.py createsuperuser".'
        )
    if not Entry.objects.exists():
        importing.import_path(DEMO, publish=True)
    password = secrets.token_hex(12)
    with transaction.atomic():
        admin = User.objects.create_superuser(USERNAME, password=password)
        _, token = tokens.issue(admin, name="Quickstart", user=SYSTEM)
        # On disk before the commit, so that there is never an account whose password nobody has.
        with open(credentials_file(), "a", encoding="ascii", opener=_privately) as file:
            print(password, token, file=file, flush=True)
            os.fsync(file.fileno())


def login() -> Login:
    """How to get in. Secrets that were changed or revoked since are left out."""
    path = credentials_file()
    kept = path.read_bytes().split() if path.exists() else []
    by_digest = {digest(secret): secret.decode(errors="replace") for secret in kept}
    issued = Token.objects.filter(digest__in=by_digest, user__is_active=True)
    token = next((by_digest[each.digest] for each in issued if each.is_valid), None)
    admin = User.objects.filter(is_superuser=True).earliest("-is_active", "pk")
    return Login(
        admin.username, next(filter(admin.check_password, by_digest.values()), None), token
    )


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
