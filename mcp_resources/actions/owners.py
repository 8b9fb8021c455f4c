"""Choose an object's owner, and keep one team's objects from reaching into another's."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from mcp_resources.actions import teams
from mcp_resources.db.batching import batches
from mcp_resources.handlers import registry
from mcp_resources.models import (
    Collection,
    Connection,
    DataSource,
    DeferredEdit,
    Entry,
    ScheduledVersion,
    Version,
)
from mcp_resources.models.ownership import OwnerMixin


def choices(user: Any) -> QuerySet[Group]:
    """The groups that this user can make the owner of something."""
    groups = Group.objects.order_by("name")
    return groups if teams.manages_all(user) else groups.filter(pk__in=teams.groups_of(user))


def owning(groups: QuerySet[Group], *models: Any) -> QuerySet[Group]:
    """Those groups that own an object of these models."""
    owns = Q()
    for model in models:
        owns |= Q(pk__in=model.objects.filter(owner__isnull=False).values("owner"))
    return groups.filter(owns)


def default(user: Any) -> Group | None:
    """The owner of what this user makes: the only one of their groups that owns something."""
    if not (groups := user.pk and teams.groups_of(user)):
        return None
    found = list(owning(Group.objects.filter(pk__in=groups), *teams.OWNED)[:2])
    return found[0] if len(found) == 1 else None


def named(name: str | None, user: Any) -> Group | None:
    """The group for the ``owner`` field of a new object, or for a given one of any object."""
    if name is None:
        return default(user)
    if not name:
        return None
    if group := choices(user).filter(name=name).first():
        return group
    if teams.manages_all(user):
        raise ValidationError({"owner": _('There is no group "%s".') % name})
    raise not_a_member(name)


def not_a_member(name: str) -> ValidationError:
    """The error for an owner that the user cannot give, whether or not the group exists."""
    return ValidationError({"owner": _('You are not in a group "%s".') % name})


def chosen(name: str | None, row: OwnerMixin, user: Any) -> Group | None:
    """The owner that a new or stored row has once it is saved with this ``owner`` field."""
    return row.owner if name is None and row.pk else named(name, user)


def check_claim(row: Connection | DataSource, user: Any) -> None:
    """Refuse to take for one team an unowned row that another team's entries name."""
    is_claim = row.pk and row.owner_id is None
    if is_claim and teams.foreign(user, Entry).filter(pk__in=entries_naming(row)).exists():
        raise used_by_others()


def check_new_slug(slug: str, user: Any) -> None:
    """Refuse a data source's slug that another team's entries name, and would then serve."""
    if teams.foreign(user, Entry).filter(pk__in=entries_naming(DataSource(slug=slug))).exists():
        raise ValidationError({"slug": _("Another team uses this slug. Choose another.")})


def used_by_others() -> ValidationError:
    """The error for a claim of something that another team relies on."""
    message = _("Another team relies on this, so giving it an owner needs the permission %s.")
    return ValidationError({"owner": message % teams.MANAGE_ALL})


def check_entry_tags(names: Iterable[str], user: Any, field: str = "tags") -> None:
    """Refuse tags that would put an entry in another team's collection."""
    message = _('The tag "%s" would put entries in another team\'s collection. Choose another.')
    _refuse_tags(Collection, names, user, field, message)


def check_collection_tags(stored: Collection, tags: Iterable[str] | None, user: Any) -> None:
    """Refuse tags that another team's entries have, for a collection that has or gets an owner.

    That team could then no longer give its own tag to an entry.
    """
    now = {tag.name for tag in stored.tags.all()} if stored.pk else set()
    names = (now if tags is None else set(tags)) - (now if stored.owner_id else set())
    message = _('The tag "%s" would bring in another team\'s entries. Choose another.')
    _refuse_tags(Entry, names, user, "tags", message)


def entries_naming(row: Connection | DataSource, types: Iterable[str] = ()) -> QuerySet[Entry]:
    """The entries, of these types or any, that name it in a definition that is served or waits."""
    names = Q(pk__in=[])
    for type in types or registry.handlers():
        for field, (model, key) in registry.handlers()[type].references.items():
            if isinstance(row, model):
                names |= Q(type=type, **{f"config__{field}": getattr(row, key)})
    versions = Version.objects.filter(names)
    return Entry.objects.filter(
        names
        | Q(deferred_edit__in=DeferredEdit.objects.filter(names))
        | Q(scheduled_version__in=ScheduledVersion.objects.filter(names))
        | Q(live__in=versions)
        | Q(pk__in=versions.filter(available=True).values("entry_id"))
    )


def _refuse_tags(model: Any, names: Iterable[str], user: Any, field: str, message: str) -> None:
    if teams.manages_all(user):
        return
    for batch in batches(sorted(set(names))):
        theirs = teams.foreign(user, model).filter(tags__name__in=batch)
        if found := sorted(theirs.values_list("tags__name", flat=True).distinct()):
            raise ValidationError({field: [message % name for name in found]})
