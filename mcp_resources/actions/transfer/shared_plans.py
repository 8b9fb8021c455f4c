"""Plan a file's connections, collections and data sources, and return the writes to make."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions import collections, connections, datasources, owners, permissions, teams
from mcp_resources.actions.datasources import PUBLISHED
from mcp_resources.actions.entries import publish_checks
from mcp_resources.actions.transfer.faults import Place
from mcp_resources.actions.transfer.file_entries import Item, Listed
from mcp_resources.actions.transfer.runs import Change, Run, Step
from mcp_resources.core.exceptions import Conflict, ReadError
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Collection, Connection, DataSource, Entry
from mcp_resources.models.ownership import OwnerMixin
from mcp_resources.schemas.collections import CollectionSpec
from mcp_resources.schemas.connections import ConnectionSpec
from mcp_resources.schemas.datasources import ListedSource, SourceSpec
from mcp_resources.schemas.validation import validate, without_nulls
from mcp_resources.types.connections import decrypt_secret

Write = Callable[[], Any]
Spec = TypeVar("Spec", CollectionSpec, ListedSource)


def plan_connections(listed: Listed, run: Run) -> tuple[dict[str, Connection], list[Write]]:
    """Every connection as it will be after the import, by name, and the writes."""
    # Another team's connection gets the error of a name that is taken.
    known = permissions.accessible(run.user, Connection.objects.all()).in_bulk(field_name="name")
    writes: list[Write] = []
    for place, data in listed:
        with run.faults.at(place):
            old = known.get(place.name)
            # The owner is planned apart, since the import may have to create the group.
            rest = {key: value for key, value in data.items() if key != "owner"}
            row = known[place.name] = connections.prepare(rest, old, user=run.user)
            owner = run.owner(
                validate(ConnectionSpec, without_nulls(data)).owner, old or Connection()
            )
            steps = _compare_connection(old, row) if old else ("created",)
            if old and run.changes_owner(place, owner, old):
                owners.check_claim(old, run.user)
                steps += ("reassigned",)
            run.report.add(Change("connection", row.name, steps))
            if steps:
                writes.append(
                    partial(connections.save, rest | {"owner": owner}, old, user=run.user)
                )
            if row.lacks_secret:
                run.report.notes.append(_('The connection "%s" needs its secret.') % row.name)
    return known, writes


def plan_collections(listed: Listed, run: Run) -> list[Write]:
    """The writes for the collections that are new or differ."""
    known = Collection.objects.prefetch_related("tags", "groups").in_bulk(field_name="slug")
    writes: list[Write] = []
    for place, data in listed:
        with run.faults.at(place):
            spec = validate(CollectionSpec, without_nulls(data))
            old = known.get(spec.slug)
            spec = _with_owner(spec, old or Collection(), run)
            if spec.owner:
                owners.check_collection_tags(old or Collection(), spec.tags, run.user)
            run.look_up_groups([spec.access])
            steps = _compare_collection(old, spec, place, run) if old else ("created",)
            run.report.add(Change("collection", spec.slug, steps))
            if steps:
                writes.append(partial(_write_collection, spec, old, run.user))
    return writes


def _with_owner(spec: Spec, old: OwnerMixin, run: Run) -> Spec:
    """Check that the user may save this object, and settle its owner."""
    if teams.is_foreign(run.user, old):
        message = _("Another %s has this slug.") % old._meta.verbose_name
        raise ValidationError({"slug": message})
    permissions.require_to_save(run.user, old)
    return spec.model_copy(update={"owner": run.owner(spec.owner, old)})


def _write_collection(spec: CollectionSpec, old: Collection | None, user: Any) -> None:
    # Trial reads take long, and writing what was planned could undo a restriction made meanwhile.
    now = old and Collection.objects.select_for_update().filter(pk=old.pk).first()
    if old and not (now and CollectionSpec.of(now) == CollectionSpec.of(old)):
        raise Conflict(_("Someone else changed %s in the meantime.") % old.slug)
    collections.save(spec.to_json(), now, user=user)


def _compare_connection(old: Connection, new: Connection) -> tuple[Step, ...]:
    if ConnectionSpec.of(old).to_json() == ConnectionSpec.of(new).to_json():
        # Encryption is randomised, so equal secrets can have different ciphertexts.
        with suppress(ReadError):
            if old.sealed == new.sealed or decrypt_secret(old) == decrypt_secret(new):
                return ()
    return ("updated",)


def _compare_collection(
    old: Collection, spec: CollectionSpec, place: Place, run: Run
) -> tuple[Step, ...]:
    steps: list[Step] = []
    if (spec.title, spec.instructions) != (old.title, old.instructions):
        steps.append("updated")
    if run.changes_owner(place, spec.owner or "", old):
        steps.append("reassigned")
    if spec.tags is not None and set(spec.tags) != {tag.name for tag in old.tags.all()}:
        steps.append("tagged")
    if run.changed_access(place, spec.access, old.access):
        steps.append("restricted")
    return tuple(steps)


def with_implied_sources(listed: Listed, items: list[Item], run: Run) -> Listed:
    """The file's data sources, and an empty draft for any other that its published entries lack.

    An export of format 1 has such entries, and so has one whose data source was deleted.
    """
    serving = [
        item
        for item in items
        if item.definition.handler.data_source_role == "documents"
        and item.state.status == PUBLISHED
    ]
    known = {"", *DataSource.objects.values_list("slug", flat=True)}
    known.update(data["slug"] for _place, data in listed if isinstance(data.get("slug"), str))
    implied: Listed = []
    for item in serving:
        slug, digest = item.definition.config.source, item.definition.columns["digest"]
        as_it_is = Entry.objects.filter(address_key=item.key, status=PUBLISHED, live__digest=digest)
        if slug not in known and not as_it_is.exists():
            known.add(slug)
            implied.append((item.place._replace(name=slug), {"slug": slug, "status": "draft"}))
            note = _(
                'The file lacks the data source "%s", so it is an empty draft. '
                "Set its access, add its documents and publish it."
            )
            run.report.notes.append(note % slug)
    return listed + implied


def plan_data_sources(
    listed: Listed, going_live: Mapping[str, Definition], run: Run
) -> list[Write]:
    """The writes for the data sources that are new or differ.

    ``going_live`` has the definitions that the file publishes or retires, by their address's key.
    The writes come after those of the entries, which a data source may follow.
    """
    rows = DataSource.objects.select_related("follows").prefetch_related("groups")
    known = rows.in_bulk(field_name="slug")
    # Adding a template that the exporting site had deleted would open what it kept closed.
    has_templates = any(each.handler.data_source_role for each in going_live.values())
    writes: list[Write] = []
    for place, data in listed:
        with run.faults.at(place):
            given = {k: v for k, v in data.items() if v is not None or k in ("follows", "owner")}
            spec = validate(ListedSource, given)
            old = known.get(spec.slug) or DataSource()
            spec = _with_owner(spec, old, run)
            if old.follows and ("follows" not in given or _key(spec) == old.follows.address_key):
                spec = spec.model_copy(update={"follows": old.follows.address})
            elif spec.follows:
                followed = _followed(_key(spec), going_live, run.user)
                datasources.check_followed(followed, old, run.user)
                if old.status == PUBLISHED:
                    permissions.require(run.user, "publish", old)
                    run.needs_force(place, "follows", _("This would show callers other documents."))
            run.look_up_groups([spec.access])
            steps = (*_compare_source(old, spec, place, run), *_status_steps(old, spec, run))
            run.report.add(Change("datasource", spec.slug, steps))
            if steps:
                with_templates = not (has_templates and spec.status)
                writes.append(partial(_write_source, spec, old, steps, with_templates, run.user))
    return writes


def _key(spec: SourceSpec) -> str:
    return Entry.key_of(spec.follows) if spec.follows else ""


def _followed(key: str, going_live: Mapping[str, Definition], user: Any) -> Definition | None:
    if key in going_live:
        return going_live[key]
    live = Entry.objects.filter(address_key=key, live__isnull=False)
    entry = permissions.accessible(user, live).first()
    return publish_checks.stored_definition(entry, entry.live) if entry else None


def _compare_source(old: DataSource, spec: SourceSpec, place: Place, run: Run) -> list[Step]:
    if old.pk is None:
        return ["created"]
    steps: list[Step] = []
    fields = set(SourceSpec.model_fields) - {"access", "owner"}
    if spec.model_dump(include=fields) != SourceSpec.of(old).model_dump(include=fields):
        steps.append("updated")
    if run.changes_owner(place, spec.owner or "", old):
        owners.check_claim(old, run.user)
        steps.append("reassigned")
    if rule := run.changed_access(place, spec.access, old.access):
        steps.append("restricted")
        permissions.require_for_live_access(run.user, old, old.access, rule)
    return steps


def _status_steps(old: DataSource, spec: ListedSource, run: Run) -> list[Step]:
    status = run.status(spec.status, old.status)
    if status in (None, "draft", old.status):
        return []
    if old.status != PUBLISHED:
        permissions.require(run.user, "publish", old)
    if status == PUBLISHED:
        return ["published"]
    permissions.require(run.user, "retire", old)
    return ["retired"]


def _write_source(
    spec: ListedSource, old: DataSource, steps: tuple[Step, ...], with_templates: bool, user: Any
) -> None:
    # Trial reads take long, and writing what was planned could undo a restriction made meanwhile.
    now = DataSource.objects.select_for_update().filter(slug=spec.slug).first()
    if _state(now) != _state(old):
        raise Conflict(_("Someone else changed %s in the meantime.") % spec.slug)
    data = spec.model_dump(mode="json", by_alias=True, exclude={"status"})
    source = datasources.save(data, now, user=user, follow_draft=True)
    # Only what has been published can be retired. No client sees the moment between the two.
    if "published" in steps or ("retired" in steps and source.status != PUBLISHED):
        datasources.publish([source], user=user, with_templates=with_templates)
    if "retired" in steps:
        datasources.retire([source], user=user)


def _state(source: DataSource | None) -> tuple[int, str, SourceSpec] | None:
    return (source.pk, source.status, SourceSpec.of(source)) if source and source.pk else None
