"""Failed password logins are counted by django-axes, in the database that all processes share."""

from typing import Any

from axes.backends import AxesStandaloneBackend
from django.http import HttpRequest


class Backend(AxesStandaloneBackend):  # type: ignore[misc]
    """Also lets code call ``authenticate()`` without a request, which has nobody to lock out."""

    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        if request is not None:
            super().authenticate(request, **credentials)
