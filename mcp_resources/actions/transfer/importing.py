"""Import a catalogue file or a folder: all or nothing, and the same when it is run again."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _

from mcp_resources import changes, conf
from mcp_resources.actions import collections, permissions, publishing, rows, saving
from mcp_resources.actions.collections import CollectionSpec
from mcp_resources.actions.transfer import formats, items, plans
from mcp_resources.actions.transfer.faults import Faults, Place
from mcp_resources.actions.transfer.folders import Folder
from mcp_resources.actions.transfer.items import Listed, Progress
from mcp_resources.actions.transfer.plans import Options, Plan, Planner
from mcp_resources.actions.transfer.reports import Change, Report, Step
from mcp_resources.actions.validation import AccessSpec, validate
from mcp_resources.exceptions import ReadError
from mcp_resources.models import Collection, Entry


def _quietly(stage: Sequence[Any], name: str) -> Iterable[Any]:
    return stage


def check_size(size: int) -> None:
    """Refuse an operator's file that is over ``MAX_IMPORT_BYTES``. Call it before reading."""
    if size > (limit := conf.current().MAX_IMPORT_BYTES):
        message = _("The file is larger than the limit of %s bytes.") % f"{limit:,}"
        raise ValidationError({NON_FIELD_ERRORS: message})


def import_file(data: bytes, name: str = "", **options: Any) -> Report:
    """Import the bytes of an operator's file. The options are those of ``import_document``."""
    check_size(len(data))
    return import_document(formats.parse(data, formats.format_of(name)), **options)


def import_document(
    document: Any, *, publish: bool = False, dry_run: bool = False, force: bool = False, user: Any
) -> Report:
    """Import a parsed catalogue file. It cannot name a path on the server."""
    return _Import(Options(user, publish, force), Report(dry_run)).run(document)


def import_path(
    path: Path,
    *,
    uri_prefix: str | None = None,
    publish: bool = False,
    dry_run: bool = False,
    force: bool = False,
    progress: Progress = _quietly,
) -> Report:
    """Import a catalogue file, or with ``uri_prefix`` a folder. For management commands only."""
    folder = Folder(path.parent if uri_prefix is None else path)
    if uri_prefix is None:
        document = formats.parse(path.read_bytes(), formats.format_of(path.name))
    else:
        document = {"resources": folder.entries(uri_prefix)}
    options = Options(None, publish, force, content_only=uri_prefix is not None)
    return _Import(options, Report(dry_run, notes=folder.skipped)).run(document, folder, progress)


class _Import:
    def __init__(self, options: Options, report: Report) -> None:
        self.options, self.user, self.report = options, options.user, report
        self.faults = Faults()
        self.groups: dict[str, int] = {}
        self.new_groups: set[str] = set()

    def run(
        self, document: Any, folder: Folder | None = None, progress: Progress = _quietly
    ) -> Report:
        sections = items.sections(document, self.faults)
        listed = [*sections["resources"], *sections["resourceTemplates"]]
        valid = items.entries(progress(listed, _("Reading")), folder, self.faults)
        selections = self._plan_collections(sections["collections"])
        self._find_groups(item.placement.access for item in valid)
        planner = Planner(valid, self.groups, self.options, self.faults)
        planned = []
        for item in progress(valid, _("Checking")):
            plan = planner.plan(item)
            kind: Any = Entry.Kind.RESOURCE if item.definition.uri else Entry.Kind.TEMPLATE
            self.report.add(Change(kind.value, item.definition.address, tuple(plan.steps)))
            if plan.steps:
                planned.append(plan)
        self.faults.check()
        for name in sorted(self.new_groups):
            self.report.add(Change("group", name, ("created",)))
            self.report.notes.append(_('The group "%s" is new, and has no members yet.') % name)
        if not self.report.dry_run and self.report.changes:
            with changes.recording():
                for name in sorted(self.new_groups):
                    Group.objects.get_or_create(name=name)
                for data, collection in selections:
                    collections.save(data, collection, user=self.user)
                for batch in progress(list(rows.batches(planned)), _("Writing")):
                    self._write(batch)
        return self.report

    def _find_groups(self, rules: Iterable[AccessSpec | None]) -> None:
        names = {name for rule in rules if rule for name in rule.groups} - self.groups.keys()
        for batch in rows.batches(names):
            self.groups.update(Group.objects.filter(name__in=batch).values_list("name", "pk"))
        self.new_groups |= names - self.groups.keys()

    def _plan_collections(self, listed: Listed) -> list[tuple[dict[str, Any], Collection | None]]:
        known = Collection.objects.prefetch_related("tags", "groups").in_bulk(field_name="slug")
        seen: dict[str, Place] = {}
        writes = []
        for place, data in listed:
            with self.faults.at(place):
                data = {key: value for key, value in data.items() if key != "id"}
                spec = validate(CollectionSpec, data)
                if (first := seen.setdefault(spec.slug, place)) is not place:
                    raise ValidationError({"slug": _("%s has the same slug.") % first.path})
                collection = known.get(spec.slug)
                verb = "change" if collection else "add"
                permissions.require(self.user, f"mcp_resources.{verb}_collection")
                self._find_groups([spec.access])
                steps = self._compare(spec, collection, place) if collection else ("created",)
                self.report.add(Change("collection", spec.slug, steps))
                if steps:
                    writes.append((data, collection))
        return writes

    def _compare(
        self, spec: CollectionSpec, collection: Collection, place: Place
    ) -> tuple[Step, ...]:
        now = CollectionSpec.of(collection)
        steps: list[Step] = []
        if (spec.title, spec.instructions) != (now.title, now.instructions):
            steps.append("updated")
        if spec.tags is not None and set(spec.tags) != set(now.tags or ()):
            steps.append("tagged")
        if spec.access and (rule := plans.rule_of(spec.access, self.groups)) != collection.access:
            steps.append("restricted")
            if rule.widens(collection.access) and not self.options.force:
                self.faults.add(place, "access", plans.widening())
        return tuple(steps)

    def _write(self, planned: list[Plan]) -> None:
        drafts = [(plan.entry, plan.draft) for plan in planned if plan.draft]
        try:
            saving.write_drafts(drafts, user=self.user, detail=plans.IMPORTED)
            for step in ("published", "retired"):
                chosen = [plan for plan in planned if step in plan.steps]
                if prepared := {plan.entry: plan.release for plan in chosen if plan.release}:
                    publishing.write_releases(prepared, user=self.user, retired=step == "retired")
        except ReadError as error:
            raise ValidationError({NON_FIELD_ERRORS: str(error)}) from error
        if retiring := [p.entry for p in planned if "retired" in p.steps and not p.release]:
            publishing.retire(retiring, user=self.user)
