"""The form field for a config's ``Files``."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from mcp_resources.actions.bundles import archives
from mcp_resources.admin.forms.fields import StoredField
from mcp_resources.handlers.bundle_files import Files


class ZipField(StoredField):
    """A ZIP whose files replace the stored ones. Unless one is chosen, those stay."""

    widget = forms.FileInput({"accept": ".zip"})

    def to_python(self, value: Any) -> dict[str, bytes] | None:
        return archives.unpack(value).files if isinstance(value, UploadedFile) else None

    def merge(self, cleaned: dict[str, bytes] | None, stored: Any) -> Any:
        if cleaned is None:
            return stored
        present = stored.members if isinstance(stored, Files) else ()
        return Files().replace(archives.without_wrapper(cleaned, present))
