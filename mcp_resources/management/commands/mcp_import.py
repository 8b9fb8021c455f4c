"""``manage.py mcp_import``."""

import gc
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import Error as DatabaseError
from tqdm import tqdm

from mcp_resources import search
from mcp_resources.actions.transfer import faults, importing
from mcp_resources.actions.transfer.folders import FolderOptions
from mcp_resources.core.exceptions import Conflict

_FOLDER_OPTIONS = ("bundle", "skills", "prune", "tag", "group", "exclude")


class Command(BaseCommand):
    help = "Import a JSON or YAML catalogue file, or a folder of documents. All or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", metavar="PATH", help="A catalogue file or a folder.")
        parser.add_argument(
            "--uri-prefix", help="For a folder: what its URIs start with, such as docs://handbook/."
        )
        parser.add_argument(
            "--publish",
            action="store_true",
            help="Publish the entries that have no status of their own and are not retired.",
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="Show what would change, and write nothing."
        )
        parser.add_argument(
            "--force", action="store_true", help="Widen access and overwrite unpublished edits."
        )
        folder = parser.add_argument_group("options for a folder")
        for flag, text in (
            ("--bundle", "Make or update one entry that holds all the files."),
            ("--skills", "The same, and serve each folder that holds a SKILL.md as a skill."),
            ("--prune", "Retire the entries that a folder import made, if their file is gone."),
        ):
            folder.add_argument(flag, action="store_true", help=text)
        for flag, name, text in (
            ("--tag", "TAG", "Add this tag to each entry."),
            ("--group", "GROUP", "Let only these groups read each entry."),
            ("--exclude", "PATTERN", "Leave out what matches, as in .gitignore."),
        ):
            folder.add_argument(
                flag, action="append", default=[], metavar=name, help=f"{text} Repeat it for more."
            )

    def handle(self, *args: Any, path: str, uri_prefix: str | None, **options: Any) -> None:
        source, verbosity = Path(path), options["verbosity"]
        if not source.exists():
            raise CommandError(f"There is no file or folder {path}.")
        if source.is_dir() and uri_prefix is None:
            raise CommandError("A folder needs --uri-prefix, as in --uri-prefix docs://handbook/.")
        given = {name: options[name] for name in _FOLDER_OPTIONS}
        for name, is_given in {"uri-prefix": uri_prefix is not None, **given}.items():
            if is_given and not source.is_dir():
                raise CommandError(f"--{name} is for a folder, and {path} is a file.")

        def progress(stage: Sequence[Any], name: str) -> Iterable[Any]:
            # With None, tqdm draws only on a terminal.
            disable = None if verbosity else True
            return tqdm(stage, name, leave=False, file=sys.stderr, disable=disable)

        # An import keeps nearly all that it allocates, so frequent collections only cost time.
        thresholds = gc.get_threshold()
        gc.set_threshold(100_000)
        try:
            report = importing.import_path(
                source,
                uri_prefix=uri_prefix,
                options=FolderOptions(tags=given.pop("tag"), groups=given.pop("group"), **given),
                publish=options["publish"],
                dry_run=options["dry_run"],
                force=options["force"],
                progress=progress,
            )
        except ValidationError as error:
            raise CommandError(
                "\n  ".join(["Nothing was imported.", *faults.lines(error)])
            ) from None
        except (Conflict, OSError) as error:
            raise CommandError(f"Nothing was imported. {error}") from None
        except DatabaseError as error:
            raise CommandError(f"The database failed: {error}") from None
        finally:
            gc.set_threshold(*thresholds)
        if not report.dry_run:
            search.finish_stored()
        if verbosity > (0 if report.dry_run else 1):
            for change in report.changes:
                self.stdout.write(f"{change.kind} {change.name}: {change.summary}")
        if verbosity:
            for note in report.notes:
                self.stdout.write(note, self.style.WARNING)
            self.stdout.write(report.summary, self.style.SUCCESS)
