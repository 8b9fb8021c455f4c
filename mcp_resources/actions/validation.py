"""The one place where an entry from the admin, the API or a file is validated."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.handlers.definition import Definition
from mcp_resources.schemas.entries import STATE_KEYS, EntryState
from mcp_resources.schemas.validation import validate, without_nulls


@dataclass(frozen=True)
class EntrySpec:
    """A valid entry."""

    definition: Definition
    state: EntryState


def validate_entry(data: Mapping[str, Any]) -> EntrySpec:
    """Validate an entry in the catalogue file's shape, and report every fault at once."""
    given = without_nulls(data)
    state_fields = {key: given.pop(key) for key in STATE_KEYS if key in given}
    errors: dict[str, list[str]] = {}
    if ("uri" in given) == ("uriTemplate" in given):
        errors["uri"] = [_('Give an address: either "uri" or "uriTemplate".')]
    try:
        definition = validate(Definition, given)
    except ValidationError as error:
        errors |= error.message_dict
    try:
        state = validate(EntryState, state_fields)
    except ValidationError as error:
        errors |= error.message_dict
    if errors:
        raise ValidationError(errors)
    return EntrySpec(definition, state)


def name_entries(failures: Iterable[tuple[str, ValidationError]]) -> ValidationError:
    """One error for several entries, each message of which starts with its entry's address."""
    errors: defaultdict[str, list[str]] = defaultdict(list)
    for address, error in failures:
        for field, messages in error.message_dict.items():
            errors[field] += [f"{address}: {message}" for message in messages]
    return ValidationError(dict(errors))
