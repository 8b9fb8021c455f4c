"""The site's settings, with a storage for uploads beside its database."""

from django.conf.global_settings import STORAGES

from project.settings import *  # noqa: F403
from project.settings import DATA_DIR

_BACKEND = "django.core.files.storage.FileSystemStorage"
STORAGES = {
    **STORAGES,
    "uploads": {"BACKEND": _BACKEND, "OPTIONS": {"location": DATA_DIR / "uploads"}},
}
