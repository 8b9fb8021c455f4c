"""No two prompts have the same name, since a client asks for one by its name alone."""

from collections import Counter
from collections.abc import Iterable, Mapping

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions.validation import name_entries
from mcp_resources.db import vendors
from mcp_resources.handlers.decorators import prompts as code_prompts
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Entry


def check_against_code(definition: Definition) -> None:
    """Refuse a prompt that has the name of a ``@prompt``."""
    if definition.prompt and definition.name in code_prompts.registered:
        message = _('The site\'s code has a prompt named "%s". Choose another name.')
        raise ValidationError({"name": message % definition.name})


def check_published(entries: Iterable[Entry]) -> None:
    """Refuse entries that now share a prompt's name. Call it in the transaction that wrote them."""
    live = {each.address: each.live for each in entries if each.status == Entry.Status.PUBLISHED}
    names = {address: each.name for address, each in live.items() if each and each.prompt}
    if not names:
        return
    vendors.take_turn("prompt names")
    check_planned(names)


def check_planned(names: Mapping[str, str | None]) -> None:
    """Refuse a clash if the entries at these addresses had these names. None is for no prompt."""
    published = Entry.objects.filter(status=Entry.Status.PUBLISHED, live__prompt=True)
    counts = Counter({**dict(published.values_list("address", "live__name")), **names}.values())
    # The other entry is not named, since it may be another team's.
    message = _('Another prompt is named "%s". Choose another name.')
    failures = [
        (address, ValidationError({"name": message % name}))
        for address, name in names.items()
        if name is not None and counts[name] > 1
    ]
    if failures:
        raise name_entries(failures)
