"""Carry an operator's changes into the imported edit that waits behind an entry's draft."""

from typing import Any

import pydantic

from mcp_resources.handlers.config_fields import STORED
from mcp_resources.handlers.definition import Definition, stored_json
from mcp_resources.models import DeferredEdit, Entry


def rebase(edit: DeferredEdit, entry: Entry, draft: Definition) -> Definition:
    """The edit, with each field in which ``draft`` differs from the entry's present draft."""
    old, new, waiting = stored_json(entry), draft.to_json(), stored_json(entry, edit)
    merged = _merge(old, new, waiting)
    if old["type"] == new["type"] == waiting["type"]:
        merged["config"] = _merge(old["config"], new["config"], waiting["config"])
    elif (old["type"], old["config"]) != (new["type"], new["config"]):
        merged |= {"type": new["type"], "config": new["config"]}
    try:
        return Definition.model_validate(merged, context=STORED)
    except pydantic.ValidationError:
        # The two configs do not fit together, and the operator's is the later one.
        merged |= {"type": new["type"], "config": new["config"]}
        return Definition.model_validate(merged, context=STORED)


def _merge(old: dict[str, Any], new: dict[str, Any], waiting: dict[str, Any]) -> dict[str, Any]:
    changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    kept = {key: value for key, value in waiting.items() if key not in changed}
    return kept | {key: value for key, value in new.items() if key in changed}
