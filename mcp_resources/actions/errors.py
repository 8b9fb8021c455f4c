"""Turn a failure of the database or the storage into a message for the operator."""

import logging

from django.utils.translation import gettext as _

from mcp_resources.core import threads

logger = logging.getLogger(__name__)

ERRORS = (*threads.DATABASE_ERRORS, OSError)


def report(error: Exception, *, with_cause: bool = True) -> str:
    """Log one of ``ERRORS`` and return a message. Its cause can name a host or an account."""
    logger.error("The database or the storage failed.", exc_info=error)
    if not with_cause:
        return _("The server cannot use its database. Try again.")
    if isinstance(error, OSError):
        message, cause = _("The server cannot use its storage: %s"), error.strerror or str(error)
    else:
        message, cause = _("The server cannot use its database: %s"), str(error)
    return message % cause.partition("\n")[0]
