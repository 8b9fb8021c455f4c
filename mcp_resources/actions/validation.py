"""The one place where an entry from the admin, the API or a file is validated."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeVar, cast

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _
from pydantic import BaseModel, StringConstraints, model_validator

from mcp_resources.handlers.definition import Definition
from mcp_resources.models.access_control import AccessControlMixin
from mcp_resources.protocol.fields import Storable, WireModel, pattern

M = TypeVar("M", bound=BaseModel)

TagName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=100),
    Storable,
    pattern(r"[^,\x00-\x1f]+", "a tag: write one line with no comma"),
]
GroupName = Annotated[str, StringConstraints(min_length=1, max_length=150), Storable]
# RFC 6749, section 3.3, less the comma that separates scopes in a form.
Scope = Annotated[
    str, pattern(r"[!#-+\--\[\]-~]{1,200}", 'a scope: write a word such as "payroll:read"')
]


class AccessSpec(WireModel):
    """An access rule, with its groups by name."""

    visibility: Literal["authenticated", "public", "groups"] = "authenticated"
    groups: list[GroupName] = []
    scopes: list[Scope] = []

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.groups and self.visibility != "groups":
            raise ValueError('Groups restrict nothing unless the visibility is "groups".')
        return self

    @classmethod
    def of(cls, guarded: AccessControlMixin) -> "AccessSpec":
        """The rule that an entry, a collection or a data source has now."""
        return cls.model_construct(
            visibility=cast("Any", guarded.visibility),
            groups=sorted(group.name for group in guarded.groups.all()),
            scopes=guarded.scopes,
        )


class Placement(WireModel):
    """The parts of an entry that no version freezes. None leaves one as it is."""

    tags: list[TagName] | None = None
    access: AccessSpec | None = None
    status: Literal["draft", "published", "retired"] | None = None


@dataclass(frozen=True)
class EntrySpec:
    """A valid entry."""

    definition: Definition
    placement: Placement


def validate_entry(data: Mapping[str, Any]) -> EntrySpec:
    """Validate an entry in the catalogue file's shape, and report every fault at once."""
    given = {key: value for key, value in data.items() if value is not None}
    placed = {key: given.pop(key) for key in Placement.model_fields if key in given}
    errors: dict[str, list[str]] = {}
    if ("uri" in given) == ("uriTemplate" in given):
        errors["uri"] = [_('Give an address: either "uri" or "uriTemplate".')]
    try:
        definition = validate(Definition, given)
    except ValidationError as error:
        errors |= error.message_dict
    try:
        placement = validate(Placement, placed)
    except ValidationError as error:
        errors |= error.message_dict
    if errors:
        raise ValidationError(errors)
    return EntrySpec(definition, placement)


def validate(model: type[M], data: Any, context: Any = None) -> M:
    """A pydantic model, or a ``ValidationError`` with keys such as ``icons.0.src``."""
    try:
        return model.model_validate(data, context=context)
    except pydantic.ValidationError as error:
        errors = defaultdict(list)
        for each in error.errors(include_url=False, include_input=False):
            message = each["msg"].removeprefix("Value error, ")
            if each["type"] == "extra_forbidden":
                message = _("There is no such field.")
            errors[".".join(map(str, each["loc"])) or NON_FIELD_ERRORS].append(message)
        raise ValidationError(dict(errors)) from None


def name_entries(failures: Iterable[tuple[str, ValidationError]]) -> ValidationError:
    """One error for several entries, each message of which starts with its entry's address."""
    errors: defaultdict[str, list[str]] = defaultdict(list)
    for address, error in failures:
        for field, messages in error.message_dict.items():
            errors[field] += [f"{address}: {message}" for message in messages]
    return ValidationError(dict(errors))
