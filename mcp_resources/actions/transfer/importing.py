"""Import a catalogue file or a folder: atomically, and so that a second run changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from mcp_resources.actions.entries import drafts, prompt_names, publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import (
    encoding_notes,
    file_entries,
    folder_plans,
    formats,
    shared_plans,
)
from mcp_resources.actions.transfer.entry_plans import Plan, Planner
from mcp_resources.actions.transfer.file_entries import Progress
from mcp_resources.actions.transfer.folders import Folder, FolderOptions, normalise_prefix
from mcp_resources.actions.transfer.runs import PRUNED, Change, Report, Run
from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import staging
from mcp_resources.db.batching import batches
from mcp_resources.models import Entry
from mcp_resources.types.connections import override_connections
from mcp_resources.types.datasource.documents import assuming_sources


def _no_progress(stage: Sequence[Any], name: str) -> Iterable[Any]:
    return stage


def check_size(size: int) -> None:
    """Refuse an operator's file that is over ``MAX_IMPORT_BYTES``. Call it before reading."""
    if size > (limit := conf.current().MAX_IMPORT_BYTES):
        message = _("The file is larger than the limit of %s bytes.") % f"{limit:,}"
        raise ValidationError({NON_FIELD_ERRORS: message})


@sensitive_variables()
def import_file(data: bytes, name: str = "", **options: Any) -> Report:
    """Import the bytes of an operator's file. The options are those of ``import_document``."""
    check_size(len(data))
    return import_document(formats.parse(data, formats.format_of(name)), **options)


def import_document(
    document: Any, *, publish: bool = False, dry_run: bool = False, force: bool = False, user: Any
) -> Report:
    """Import a parsed catalogue file. It cannot name a path on the server."""
    return _import(document, Run(user, Report(dry_run), publish, force))


def import_path(
    path: Path,
    *,
    uri_prefix: str | None = None,
    options: FolderOptions | None = None,
    publish: bool = False,
    dry_run: bool = False,
    force: bool = False,
    progress: Progress = _no_progress,
) -> Report:
    """Import a catalogue file, or with ``uri_prefix`` a folder. For management commands only."""
    folder = Folder(path.parent if uri_prefix is None else path, options)
    if uri_prefix is None:
        document = formats.parse(path.read_bytes(), formats.format_of(path.name))
    else:
        uri_prefix = normalise_prefix(uri_prefix)
        document = folder.document(uri_prefix)
    run = Run(SYSTEM, Report(dry_run, notes=folder.skipped), publish, force, uri_prefix)
    return _import(document, run, folder, progress)


def _import(
    document: Any, run: Run, folder: Folder | None = None, progress: Progress = _no_progress
) -> Report:
    report = run.report
    sections = file_entries.sections(document, run.faults)
    connections, writes = shared_plans.plan_connections(sections["connections"], run)
    writes += shared_plans.plan_collections(sections["collections"], run)
    listed = [*sections["resources"], *sections["resourceTemplates"]]
    valid = file_entries.entries(progress(listed, _("Reading")), folder, run.faults)
    run.look_up_groups(item.state.access for item in valid)
    planner = Planner(valid, connections, run)
    data_sources = shared_plans.with_implied_sources(sections["dataSources"], valid, run)
    with (
        override_connections(connections.values()),
        assuming_sources({at.name for at, _data in data_sources}),
    ):
        planned = [planner.plan(item) for item in progress(valid, _("Checking"))]
        source_writes = shared_plans.plan_data_sources(data_sources, planner.going_live, run)
    run.faults.check()
    report.notes += encoding_notes.ambiguous_files(
        plan.draft.definition for plan in planned if plan.draft
    )
    gone = []
    if folder and run.uri_prefix and not sections["resourceTemplates"]:
        gone = folder_plans.plan_pruning(valid, run, folder.options.prune)
    for name in sorted(run.missing_groups):
        report.add(Change("group", name, ("created",)))
        report.notes.append(_('The group "%s" is new, and has no members yet.') % name)
    if report.dry_run:
        prompt_names.check_planned(_prompt_names(planned, gone))
    elif report.changes:
        with staging.recording(len(report.changes)):
            for name in sorted(run.missing_groups):
                Group.objects.get_or_create(name=name)
            for write in writes:
                write()
            changing = list(batches(plan for plan in planned if plan.steps))
            for batch in progress(changing, _("Writing")):
                _write(batch, run.user)
            if gone:
                publishing.retire(gone, user=run.user, detail=PRUNED)
            # Last, since a file can move a name from one prompt to another.
            prompt_names.check_published(plan.entry for plan in planned if plan.release)
            for write in source_writes:
                write()
    return report


def _prompt_names(planned: list[Plan], gone: list[Entry]) -> dict[str, str | None]:
    """The name as a prompt, or None, that the import leaves at each address that it changes."""
    retiring = [*gone, *(plan.entry for plan in planned if "retired" in plan.steps)]
    live = (p.release.definition for p in planned if p.release and "published" in p.steps)
    names = {each.address: each.name if each.prompt else None for each in live}
    return {entry.address: None for entry in retiring} | names


def _write(planned: list[Plan], user: Any) -> None:
    by_detail = defaultdict(list)
    for plan in planned:
        if plan.draft:
            by_detail[plan.detail].append((plan.entry, plan.draft))
    try:
        for detail, alike in by_detail.items():
            drafts.write_drafts(alike, user=user, detail=detail)
        drafts.store_files(definition for plan in planned for definition in plan.restoring)
        drafts.defer_edits({p.entry: p.deferred for p in planned if p.replaces_deferred}, user=user)
        for step in ("published", "scheduled", "retired"):
            if prepared := {p.entry: p.release for p in planned if p.release and step in p.steps}:
                publishing.write_versions(
                    prepared,
                    user=user,
                    retired=step == "retired",
                    at_once=step == "published",
                    check_names=False,
                )
    except ReadError as error:
        raise ValidationError({NON_FIELD_ERRORS: str(error)}) from error
    if retiring := [p.entry for p in planned if "retired" in p.steps and not p.release]:
        publishing.retire(retiring, user=user)
