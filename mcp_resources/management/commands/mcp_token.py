"""``manage.py mcp_token``."""

from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db.models import Q
from django.utils import timezone

from mcp_resources.actions import tokens
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.auth.verification import digest
from mcp_resources.management.accounts import find_user
from mcp_resources.models import Token

MAX_DAYS = 36_500


class Command(BaseCommand):
    help = "Create, list and revoke the bearer tokens of MCP clients."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="Print a new token. It is not shown again.")
        create.add_argument("username", metavar="USERNAME")
        create.add_argument("--scope", action="append", default=[], help="May be repeated.")
        create.add_argument("--name", default="", help="What the token is for.")
        create.add_argument("--days", type=int, help="Expire after this many days.")
        listing = actions.add_parser("list", help="List the tokens, without their secrets.")
        listing.add_argument("username", metavar="USERNAME", nargs="?")
        revoke = actions.add_parser("revoke", help="End tokens, and close their connections.")
        revoke.add_argument(
            "names", metavar="TOKEN", nargs="+", help="An id or prefix from the list, or the token."
        )

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "create":
            self._create(options["username"], options["name"], options["scope"], options["days"])
        elif action == "list":
            self._list(options["username"])
        else:
            self._revoke(options["names"])

    def _create(self, username: str, name: str, scopes: list[str], days: int | None) -> None:
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days must be between 1 and {MAX_DAYS:,}.")
        expires_at = timezone.now() + timedelta(days) if days else None
        try:
            _, secret = tokens.issue(
                find_user(username), name=name, scopes=scopes, expires_at=expires_at, user=SYSTEM
            )
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self.stdout.write(secret)

    def _list(self, username: str | None) -> None:
        found = Token.objects.select_related("user").order_by("pk")
        if username is not None:
            found = found.filter(user=find_user(username))
        rows = [("ID", "PREFIX", "USER", "STATUS", "EXPIRES", "SCOPES", "NAME"), *map(_row, found)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip())

    def _revoke(self, names: list[str]) -> None:
        named = dict.fromkeys(_find_token(name) for name in names)
        revoked = tokens.revoke(named, user=SYSTEM)
        for token in named:
            outcome = "is revoked" if token in revoked else "was revoked already"
            self.stdout.write(f"Token {token.pk} ({token.prefix}) {outcome}.")


def _find_token(name: str) -> Token:
    match = (
        Q(pk=int(name)) if name.isdecimal() else Q(prefix=name) | Q(digest=digest(name.encode()))
    )
    found = Token.objects.filter(match)[:2]
    if len(found) != 1:
        fault = "matches several tokens: give an id" if found else "matches no token"
        raise CommandError(f'"{name[:10]}" {fault}. Nothing was revoked.')
    return found[0]


def _row(token: Token) -> tuple[str, ...]:
    owner, scopes = token.user.get_username(), ",".join(token.scopes) or "-"
    cells = (
        str(token.pk),
        token.prefix,
        owner,
        token.state,
        _day(token.expires_at),
        scopes,
        token.name,
    )
    # A terminal would obey the control characters in a name.
    return tuple(cell if cell.isprintable() else repr(cell) for cell in cells)


def _day(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    return (timezone.localtime(moment) if timezone.is_aware(moment) else moment).date().isoformat()
