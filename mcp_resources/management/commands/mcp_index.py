"""``manage.py mcp_index SLUG PATH...``"""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from mcp_resources import search
from mcp_resources.actions import datasources, documents
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.extraction import extractor
from mcp_resources.models import DataSource, Document
from mcp_resources.schemas.datasources import source_json


class Command(BaseCommand):
    help = "Index documents into a data source. A new source is created and published."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", help="The data source.")
        parser.add_argument("paths", nargs="+", type=Path, metavar="path", help="A file or folder.")
        parser.add_argument(
            "--encoding", help="Of its text files that are not Unicode, such as windows-1252."
        )

    def handle(self, *args: Any, slug: str, paths: list[Path], **options: Any) -> None:
        verbosity, encoding = options["verbosity"], options["encoding"]
        files = [file for path in paths for file in self._find(Path(path))]
        if not files:
            raise CommandError(f"There are no documents in {', '.join(map(str, paths))}.")
        failures: list[tuple[str, str]] = []
        try:
            source = _source(slug, encoding)
            added = documents.add(source, _opened(files, failures), user=SYSTEM)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self._index(source, verbosity)
        queued = set(added.queued)
        failed = source.documents.filter(state=Document.State.FAILED).values_list("name", "error")
        broken = [(name, error) for name, error in failed if name in queued]
        failures += [*added.refused, *broken]
        for name, reason in sorted(failures):
            self.stderr.write(f"{name}: {reason}")
        if verbosity:
            self.stdout.write(
                f"{len(queued) - len(broken)} indexed, {len(added.unchanged)} unchanged, "
                f"{len(failures)} failed."
            )
            for problem in search.data_source_problems([source])[source.pk]:
                self.stdout.write(problem)
        if failures:
            raise CommandError(f"{len(failures)} of {len(files)} files were not indexed.")

    def _find(self, path: Path) -> Iterator[tuple[Path, str]]:
        """Each file with the name of its document, which in a folder is its relative path."""
        if path.is_file():
            yield path, path.name
            return
        if not path.is_dir():
            raise CommandError(f"There is no file or folder {path}.")
        root = path.resolve()
        for folder, folders, names in os.walk(path, onerror=_unlistable):
            for name in sorted(name for name in (*folders, *names) if name.startswith(".")):
                self._skip(Path(folder, name), "Its name starts with a dot.")
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for link in filter(Path.is_symlink, (Path(folder, name) for name in folders)):
                self._skip(link, "It is a link to a folder.")
            for name in sorted(name for name in names if not name.startswith(".")):
                file = Path(folder, name)
                if not (file.is_file() and file.resolve().is_relative_to(root)):
                    self._skip(file, "It is no file of this folder.")
                elif reason := extractor.reason_to_skip(name):
                    self._skip(file, reason)
                else:
                    yield file, file.relative_to(path).as_posix()

    def _skip(self, path: Path, reason: str) -> None:
        self.stderr.write(f"{path}: Skipped. {reason}")

    def _index(self, source: DataSource, verbosity: int) -> None:
        waiting = source.documents.filter(state__in=Document.WAITING)
        total = waiting.count()
        hidden = not (verbosity and total)
        with tqdm(total=total, unit="document", disable=hidden, file=self.stderr._out) as bar:
            # With none waiting, a new encoding or release may still have outdated some.
            while (left := waiting.count()) or search.is_busy(search.DATA_SOURCE, source.pk):
                bar.update(max(total - left - bar.n, 0))
                for _document in search.work(search.DATA_SOURCE, source.pk):
                    bar.update()
                if search.is_busy(search.DATA_SOURCE, source.pk):
                    time.sleep(0.2)  # A server holds the lease, and is indexing these.
            bar.update(max(total - bar.n, 0))


def _source(slug: str, encoding: str | None) -> DataSource:
    source = DataSource.objects.filter(slug=slug).first()
    if source is None:
        source = datasources.save({"slug": slug, "encoding": encoding or ""}, user=SYSTEM)
        datasources.publish([source], user=SYSTEM)
    elif encoding is not None:
        datasources.save(source_json(source) | {"encoding": encoding}, source, user=SYSTEM)
    return source


def _opened(
    files: list[tuple[Path, str]], failures: list[tuple[str, str]]
) -> Iterator["File[Any]"]:
    for path, name in dict.fromkeys(files):
        try:
            with path.open("rb") as file:
                yield File(file, name)
        except OSError as error:
            failures.append((name, f"{error.strerror}."))


def _unlistable(error: OSError) -> None:
    raise CommandError(f"{error.filename} cannot be listed: {error.strerror}.")
