"""The permission policy: whether a user may do an action to an object, and which rows they get.

The actions, the admin and the REST API all ask here. Who may read through MCP is a separate
question, which ``core.access`` answers.
"""

from collections.abc import Mapping
from typing import Any, Final, Literal, TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from mcp_resources.actions import teams
from mcp_resources.core import conf
from mcp_resources.core.access import Access
from mcp_resources.models import DataSource, Entry, Tag, Token

Action = Literal["view", "add", "change", "delete", "publish", "retire", "use"]
Subject = Model | type[Model]
"""An object, or a model to ask whether the action is open to the user at all."""

Rows = TypeVar("Rows", bound=QuerySet[Any, Any])
Publishable = TypeVar("Publishable", Entry, DataSource)


class SystemUser:
    """The caller when no operator is: a management command, a migration or the site's own code."""

    pk = None
    is_superuser = True
    # Its trial reads are anonymous, so that a handler never takes it for an account.
    is_authenticated = False

    def get_username(self) -> str:
        """History shows no name for its changes."""
        return ""


SYSTEM: Final = SystemUser()
"""Pass this as ``user`` to act with every permission."""


def allows(user: Any, action: Action, subject: Subject) -> bool:
    """Whether the user may do this action to this object."""
    # Everyone may view and revoke their own tokens, and whoever issues them does so in the admin.
    if action in ("view", "change"):
        if isinstance(subject, Token) and subject.user_id == user.pk:
            return True
        if subject is Token and _has(user, _permission("add", Token)):
            return True
    return _has(user, _permission(action, subject)) and not _needs_other_team(user, action, subject)


def accessible(user: Any, rows: Rows) -> Rows:
    """The rows that exist for this user. What they may do to them is for ``allows`` to say."""
    if rows.model is Token and not _has(user, _permission("view", Token)):
        return rows.filter(user_id=user.pk)
    return rows.filter(teams.known_to(user, rows.model))


def require(user: Any, action: Action, *subjects: Subject, why: str = "") -> None:
    """Raise ``PermissionDenied`` unless the user may do this action to all of these."""
    for subject in subjects:
        if not allows(user, action, subject):
            if _has(user, permission := _permission(action, subject)):
                permission, why = teams.MANAGE_ALL, _("Another team owns or uses this.")
            raise _denied(permission, why)


def require_to_save(user: Any, obj: Model) -> None:
    """Require the permission to add a new object, or to change a stored one."""
    require(user, "change" if obj.pk else "add", obj)


def require_for_config(user: Any, definition: Any) -> None:
    """Require the permissions that a definition's handler asks for, such as for a connection."""
    for permission in definition.handler.permissions(definition.config):
        if not _has(user, permission):
            raise _denied(permission)
    for field, (model, column) in definition.handler.references.items():
        name = getattr(definition.config, field)
        if name and teams.foreign(user, model).filter(**{column: name}).exists():
            # The words that a name which does not exist gets.
            message = _('There is no %(kind)s "%(name)s".')
            about = {"kind": model._meta.verbose_name, "name": name}
            raise ValidationError({f"config.{field}": message % about})


def require_for_scopes(user: Any, scopes: set[str]) -> None:
    """Require the right to see all that a token with these scopes would open."""
    why = _("A scope opens entries, so only someone who may view them all can give one.")
    require(user, "view", Entry, why=why)
    if not scopes.isdisjoint(teams.foreign_scopes(user)):
        raise _denied(teams.MANAGE_ALL, _("Another team uses one of these scopes."))


def require_for_live_access(user: Any, obj: Entry | DataSource, old: Access, new: Access) -> None:
    """Widening access to what is published counts as publishing, and closing it as retiring."""
    if not _is_released(obj):
        return
    name = obj.address if isinstance(obj, Entry) else obj.slug
    if new.widens(old):
        why = _("This would let more callers see %s, which is published.") % name
        require(user, "publish", obj, why=why)
    elif new.closes(old):
        why = _("This would let nobody see %s, which is published.") % name
        require(user, "retire", obj, why=why)


def require_to_set_access(user: Any, current: Mapping[Publishable, Access], new: Access) -> None:
    """Check a change of access alone, from each object's current rule to a new one.

    A publisher who cannot edit may still widen what is published. Otherwise an editor could
    narrow it, and neither of them could undo that.
    """
    for obj, old in current.items():
        only_widens = _is_released(obj) and (new == old or new.widens(old))
        if not (only_widens and allows(user, "publish", obj)):
            require(user, "change", obj)


def require_for_expiry(user: Any, entry: Entry, extends: bool) -> None:
    """Setting an expiry counts as retiring, and extending one as widening access."""
    if not extends:
        require(user, "retire", entry, why=_("An expiry takes an entry away from clients."))
    elif _is_released(entry):
        why = _("This would let callers see %s for longer.") % entry.address
        require(user, "publish", entry, why=why)
    else:
        require(user, "change", entry)


def needs_review(user: Any) -> bool:
    """Whether someone else has to publish what this user changes."""
    return conf.current().REQUIRE_REVIEW and user is not SYSTEM


def _is_released(obj: Entry | DataSource) -> bool:
    """Whether clients get it, or will with no further step."""
    return obj.status == obj.Status.PUBLISHED or (isinstance(obj, Entry) and obj.is_scheduled)


def _needs_other_team(user: Any, action: Action, subject: Subject) -> bool:
    if isinstance(subject, Tag):
        return action in ("change", "delete") and teams.shares_tag(user, subject)
    return teams.is_foreign(user, subject)


def _permission(action: Action, subject: Subject) -> str:
    # A proxy model shares the permissions of its table.
    options = (subject._meta.concrete_model or subject)._meta
    return f"{options.app_label}.{action}_{options.model_name}"


def _has(user: Any, permission: str) -> bool:
    if user is None:
        raise TypeError("An action needs a user. To act with every permission, pass SYSTEM.")
    # As in Django's admin, whoever may change a thing may view it.
    sufficient = {permission, permission.replace(".view_", ".change_")}
    return user is SYSTEM or any(map(user.has_perm, sufficient))


def _denied(permission: str, why: str = "") -> PermissionDenied:
    message = _("You need the permission %s.") % permission
    return PermissionDenied(f"{why} {message}".strip())
