"""``manage.py mcp_export``."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import Error as DatabaseError

from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import exporting, formats
from mcp_resources.core.exceptions import ReadError


class Command(BaseCommand):
    help = "Write the catalogue, with its content and without secrets, as JSON or YAML."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", nargs="?", help="Default: standard output.")
        parser.add_argument(
            "--format",
            choices=list(formats.MEDIA_TYPES),
            help="Default: what the extension of FILE says, or else json.",
        )

    def handle(self, *args: Any, file: str | None, **options: Any) -> None:
        format = options["format"] or formats.format_of(file or "") or "json"
        try:
            pieces = exporting.export(format, user=SYSTEM)
            if file is not None and file != "-":
                _save(pieces, Path(file))
            else:
                self._print(pieces)
        except OSError as error:
            raise CommandError(f"{file or 'Standard output'}: {error.strerror}.") from None
        except (ReadError, DatabaseError) as error:
            raise CommandError(f"The export failed. {error}") from None

    def _print(self, pieces: Iterable[bytes]) -> None:
        """Print nothing until the export is complete."""
        with TemporaryFile() as complete:
            complete.writelines(pieces)
            complete.seek(0)
            if buffer := getattr(self.stdout, "buffer", None):
                # As bytes, so that the file is UTF-8 whatever the terminal's encoding.
                shutil.copyfileobj(complete, buffer)
                buffer.flush()
            else:
                self.stdout.write(complete.read().decode(), ending="")


def _save(pieces: Iterable[bytes], path: Path) -> None:
    """Replace a file only once the export is complete."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            device.writelines(pieces)
        return
    path = path.resolve()
    with TemporaryDirectory(dir=path.parent, prefix=".mcp-export-") as scratch:
        complete = Path(scratch, path.name)
        with complete.open("wb") as output:
            output.writelines(pieces)
        if path.exists():
            shutil.copymode(path, complete)
        complete.replace(path)
