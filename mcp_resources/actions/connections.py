"""Save, test and delete connections, and encrypt their secrets again."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from asgiref.sync import async_to_sync
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from mcp_resources.actions import owners, permissions
from mcp_resources.core import conf
from mcp_resources.core.exceptions import Conflict, ReadError
from mcp_resources.db import changes
from mcp_resources.handlers import registry
from mcp_resources.models import Connection
from mcp_resources.schemas.connections import COLUMNS, ConnectionSpec
from mcp_resources.schemas.validation import validate, without_nulls
from mcp_resources.types.connections import (
    ConnectionHandler,
    Endpoint,
    UnconfirmedHostKey,
    Unverified,
    decrypt_secret,
    encrypt_secret,
)

TEST_SECONDS = 10


@dataclass(frozen=True)
class Outcome:
    """What a test found. ``host_key`` is a key that waits for the operator to confirm it.

    ``unverified`` is set, and ``ok`` is not, if the server's answer is inconclusive.
    """

    ok: bool
    message: str
    host_key: str = ""
    unverified: bool = False


@sensitive_variables()
def prepare(data: Mapping[str, Any], old: Connection | None = None, *, user: Any) -> Connection:
    """The connection that ``save`` would write. With no ``secret`` it keeps the one it has."""
    permissions.require_to_save(user, old or Connection())
    spec = validate(ConnectionSpec, without_nulls(data))
    row = Connection(pk=old.pk if old else None, **{name: getattr(spec, name) for name in COLUMNS})
    row.owner = owners.chosen(spec.owner, old or Connection(), user)
    if old and row.owner:
        owners.check_claim(old, user)
    if spec.secret:
        row.sealed = encrypt_secret(spec.secret, spec.passphrase)
    elif spec.passphrase:
        raise ValidationError({"secret": _("Give the private key with its passphrase.")})
    elif old and old.sealed and spec.auth != "none":
        # Setting the first host key only narrows where the secret goes. Any later change counts.
        if _changed(old, row) - ({"name"} if old.host_key else {"name", "host_key"}):
            message = _("This change alters where the secret is sent. Enter the secret again.")
            raise ValidationError({"secret": message})
        row.sealed = old.sealed
    if old and old.name != row.name and (used := _in_use(old, user)):
        raise ValidationError({"name": used})
    if (
        old
        and _handlers(old.scheme).keys() - _handlers(row.scheme)
        and (used := _in_use(old, user))
    ):
        raise ValidationError({"scheme": used})
    if Connection.objects.filter(name=row.name).exclude(pk=row.pk).exists():
        raise ValidationError({"name": _("Another connection has this name.")})
    return row


@sensitive_variables()
def save(data: Mapping[str, Any], connection: Connection | None = None, *, user: Any) -> Connection:
    """Create or change a connection, and return it. Its entries follow at once."""
    types = list(_handlers())
    try:
        with changes.recording() as touched:
            # Reload the row, since a stale copy could pair a newer secret with an older host.
            old = connection and Connection.objects.select_for_update().get(pk=connection.pk)
            row = prepare(data, old, user=user)
            if (
                old is None
                or (row.sealed, row.owner) != (old.sealed, old.owner)
                or _changed(old, row)
            ):
                row.save()
                touched[changes.Kind.BACK_END].update(
                    types if owners.entries_naming(row).exists() else ()
                )
    except (IntegrityError, Connection.DoesNotExist) as error:
        raise Conflict(_("Someone else changed this connection in the meantime.")) from error
    row.refresh_from_db()
    return row


def delete(connections: Iterable[Connection], *, user: Any) -> None:
    """Delete connections that no entry uses."""
    connections = list(connections)
    permissions.require(user, "delete", Connection, *connections)
    with changes.writing():
        check_unused(connections, user)
        Connection.objects.filter(pk__in=[each.pk for each in connections]).delete()


def check_unused(connections: Iterable[Connection], user: Any) -> None:
    """Raise ``ValidationError`` with the entries that use any of these connections."""
    if used := [message for each in connections if (message := _in_use(each, user))]:
        raise ValidationError({NON_FIELD_ERRORS: used})


def test(connection: Connection, *, user: Any) -> Outcome:
    """Reach the server and sign in, as a read would."""
    permissions.require(user, "use", connection)
    if not (handlers := _handlers(connection.scheme)):
        missing = filter(None, map(registry.missing_module, registry.BUILT_IN))
        return Outcome(False, _("%s is not installed.") % ", ".join(missing))
    general, *specific = handlers.values()
    if not specific:
        return _test_as(general, connection)
    # Several types share this scheme, so the entries say what kind of server it is.
    used = [h for h in (*specific, general) if owners.entries_naming(connection, [h.type]).exists()]
    if used:
        outcomes = (_test_as(each, connection) for each in used)
        return min(outcomes, key=lambda outcome: (outcome.ok, outcome.unverified))
    if likely := next((each for each in specific if each.recognises(connection)), None):
        outcome = _test_as(likely, connection)
        if outcome.ok or outcome.unverified:
            return outcome
        fallback = _test_as(general, connection)
        return replace(outcome, unverified=fallback.ok or fallback.unverified)
    outcome = _test_as(general, connection)
    if outcome.ok and connection.auth == "none":
        advice = _("No entry uses the connection yet, so preview one to check the path.")
        return Outcome(False, f"{outcome.message} {advice}", unverified=True)
    return outcome


def _test_as(handler: ConnectionHandler, connection: Connection) -> Outcome:
    run = async_to_sync(handler.test) if inspect.iscoroutinefunction(handler.test) else handler.test
    try:
        timeout = min(TEST_SECONDS, conf.current().READ_TIMEOUT)
        return Outcome(True, run(Endpoint.of(connection), timeout))
    except UnconfirmedHostKey as error:
        return Outcome(False, str(error), error.key)
    except ReadError as error:
        return Outcome(False, str(error), unverified=isinstance(error, Unverified))


@sensitive_variables()
def encrypt_again() -> tuple[int, list[str]]:
    """Encrypt every secret with the current ``SECRET_KEY``. Returns the count and the errors."""
    done, failures = 0, []
    with changes.writing():
        for row in Connection.objects.select_for_update().exclude(sealed=""):
            try:
                row.sealed = encrypt_secret(*decrypt_secret(row))
            except ReadError as error:
                failures.append(str(error))
            else:
                row.save(update_fields=["sealed"])
                done += 1
    return done, failures


def _handlers(scheme: str | None = None) -> dict[str, ConnectionHandler]:
    """The types that use connections: all of them, or those that accept a scheme."""
    return {
        name: each
        for name, each in registry.handlers().items()
        if isinstance(each, ConnectionHandler) and scheme in (None, *each.schemes)
    }


def _changed(old: Connection, new: Connection) -> set[str]:
    return {name for name in COLUMNS if getattr(old, name) != getattr(new, name)}


def _in_use(connection: Connection, user: Any) -> str:
    entries = owners.entries_naming(connection).order_by("address")
    if not entries.exists():
        return ""
    addresses = permissions.accessible(user, entries).values_list("address", flat=True)
    found = list(addresses[:6]) or [_("another team's entries")]
    listed = ", ".join(found[:5]) + ", …" * (len(found) > 5)
    message = _('The connection "%(name)s" is in use by: %(entries)s.')
    return message % {"name": connection.name, "entries": listed}
