"""The fields ``publishAt`` and ``expiresAt``."""

from datetime import UTC, datetime
from typing import Annotated, Any

from django.conf import settings
from django.utils import timezone
from pydantic import BeforeValidator

TIME_COLUMNS = {"publishAt": "publish_at", "expiresAt": "expires_at"}


def _parse(given: Any) -> datetime:
    try:
        moment = given if isinstance(given, datetime) else datetime.fromisoformat(given)
    except (TypeError, ValueError):
        raise ValueError("Give an ISO 8601 time, such as 2030-01-31T09:00:00Z.") from None
    # Every time zone has to be able to show it.
    if not 1970 < moment.year < 9999:
        raise ValueError("Give a time from the year 1971 to 9998.")
    zone = timezone.get_default_timezone()
    moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return moment.astimezone(UTC) if settings.USE_TZ else timezone.make_naive(moment, zone)


Moment = Annotated[datetime, BeforeValidator(_parse)]
"""A time as the database holds it. One with no offset is in the site's time zone."""


def timestamp(moment: datetime | None) -> str | None:
    """A time in UTC, with or without ``USE_TZ``."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z") if moment else None


def times_json(entry: Any) -> dict[str, str]:
    """The fields as the API and catalogue files show them: only those that are set."""
    stamps = {key: timestamp(getattr(entry, column)) for key, column in TIME_COLUMNS.items()}
    return {key: stamp for key, stamp in stamps.items() if stamp}
