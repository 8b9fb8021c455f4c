"""The field ``owner``, which entries, collections, connections and data sources share."""

from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from mcp_resources.models.ownership import OwnerMixin
from mcp_resources.protocol.fields import Storable

Owner = Annotated[
    Annotated[str, StringConstraints(max_length=150), Storable] | None,
    BeforeValidator(lambda name: "" if name is None else name),
    Field(description="The group whose members manage it. `null` removes the owner."),
]
"""A group's name. It is None if the field was left out, and empty for no owner."""


def owner_json(row: OwnerMixin) -> dict[str, str]:
    """The field as the API and catalogue files show it: only if there is an owner."""
    return owner_field(row.owner_name)


def owner_field(name: str | None) -> dict[str, str]:
    """The field to give an action, which is left out for None."""
    return {} if name is None else {"owner": name}
