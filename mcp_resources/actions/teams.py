"""Which objects belong to teams that an operator is not in. The policy builds on this."""

from typing import Any

from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from mcp_resources.auth.verification import principal_of
from mcp_resources.models import (
    Audit,
    Collection,
    Connection,
    DataSource,
    Document,
    Entry,
    Tag,
    Tombstone,
    Usage,
)
from mcp_resources.models.ownership import OwnerMixin

MANAGE_ALL = "mcp_resources.manage_all"
OWNED: tuple[Any, ...] = (Entry, Collection, Connection, DataSource)


def manages_all(user: Any) -> bool:
    """Whether owners make no difference to this user."""
    return bool(user.is_superuser or user.has_perm(MANAGE_ALL))


def groups_of(user: Any) -> frozenset[int]:
    """The user's groups. Like Django's permissions, they are cached on the user object."""
    if not hasattr(user, "_mcp_groups"):
        user._mcp_groups = principal_of(user).groups
    groups: frozenset[int] = user._mcp_groups
    return groups


def is_foreign(user: Any, obj: Any) -> bool:
    """Whether an object belongs to a team that the user is not in."""
    if not isinstance(obj, OwnerMixin) or manages_all(user):
        return False
    if isinstance(obj, DataSource) and obj.owner_id is None:
        return is_foreign(user, obj.follows)
    return obj.owner_id is not None and obj.owner_id not in groups_of(user)


def foreign(user: Any, model: Any) -> QuerySet[Any]:
    """The rows of one of ``OWNED`` that belong to teams that the user is not in."""
    rows: QuerySet[Any] = model.objects.order_by()
    if manages_all(user):
        return rows.none()
    others = Q(owner__isnull=False) & ~Q(owner__in=groups_of(user))
    if model is DataSource:
        # The admin shows its documents, which are the content of the entry that it follows.
        others |= Q(owner=None, follows__in=foreign(user, Entry))
    return rows.filter(others)


def known_to(user: Any, model: type[Model]) -> Q:
    """Selects a model's rows, without those that are another team's or describe such an object."""
    if manages_all(user):
        return Q()
    if model is DataSource:
        return ~Q(pk__in=foreign(user, DataSource))
    if model is Document:
        return ~Q(source__in=foreign(user, DataSource))
    if model is Tag:
        return _known_tags(user)
    if model is Usage:
        return _known_or_was(user, Entry, "entry_id")
    if model is Audit:
        # What reached no entry, as a search, belongs to the collection at which it was asked.
        theirs = Q(collection__in=foreign(user, Collection).values("slug"))
        of_entries = Q(~theirs, entry_id=None) | _known_or_was(user, Entry, "entry_id")
        # One template serves every team's data sources, so there the source's owner decides.
        return (Q(source_id=None) & of_entries) | _known_or_was(user, DataSource, "source_id")
    columns = {field.name for field in model._meta.fields}
    if "owner" in columns:
        return Q(owner=None) | Q(owner__in=groups_of(user))
    if "entry" in columns:
        return ~Q(entry__in=foreign(user, Entry))
    return Q()


def shares_tag(user: Any, tag: Tag) -> bool:
    """Whether another team's entry or collection has this tag."""
    return any(foreign(user, model).filter(tags=tag).exists() for model in (Entry, Collection))


def foreign_scopes(user: Any) -> set[str]:
    """The scopes that other teams' access rules ask for."""
    rules = (foreign(user, model).exclude(scopes=[]) for model in (Entry, Collection, DataSource))
    lists = (each for rows in rules for each in rows.values_list("scopes", flat=True).distinct())
    return {scope for each in lists for scope in each}


def _known_or_was(user: Any, model: Any, column: str) -> Q:
    """Selects rows about an object that the user knows, or knew until it was deleted."""
    known = model.objects.filter(known_to(user, model)).order_by().values("pk")
    deleted = Tombstone.objects.filter(known_to(user, Tombstone)).exclude(**{column: None})
    return Q(**{f"{column}__in": known.union(deleted.values(column), all=True)})


def _known_tags(user: Any) -> Q:
    """Selects every tag but those that only other teams use."""
    on_entries = Entry.tags.through.objects.filter(tag=OuterRef("pk"))
    collections = Collection.objects.filter(tags=OuterRef("pk"))
    known = on_entries.exclude(entry__in=foreign(user, Entry)).values("tag")
    return (
        Q(~Exists(on_entries), ~Exists(collections))
        | Q(Exists(collections.filter(known_to(user, Collection))))
        | Q(Exists(known))
    )
