"""A secret key for a site that was given none."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def load_or_create(path: Path) -> str:
    """The key in a file, which is made on first use and only its owner can read."""
    if not path.exists():
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(secrets.token_urlsafe(50))
        # A link either makes the whole file or fails, so workers that start together agree.
        with suppress(FileExistsError):
            os.link(draft, path)
        os.unlink(draft)
    return path.read_text(encoding="ascii").strip()
