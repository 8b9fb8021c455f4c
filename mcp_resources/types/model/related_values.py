"""The values of a model's columns that follow a to-many relation."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import F, QuerySet

from mcp_resources.types.model.allowed_models import Column


def related_values(
    rows: "QuerySet[Any]", pks: Sequence[Any], columns: Sequence[Column]
) -> dict[tuple[Any, str], list[Any]]:
    """The list for each of these rows and each column's path, in one query for each relation.

    The lists of one relation line up: the same position is the same related row.
    """
    lists: dict[tuple[Any, str], list[Any]] = {}
    groups: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    for column in columns:
        groups[column.relations].append(column)
    for relations, group in groups.items():
        keys = [f"{relation}__pk" for relation in relations]
        order: list[Any] = []
        for depth, key in enumerate(keys, 1):
            order += [*map(_order, groups.get(relations[:depth], ())), F(key)]
        # To line up with other columns of a relation on the way, it has a list for each row there.
        shared = [
            key
            for relation, key in zip(relations[:-1], keys, strict=False)
            if sum(relation in other for other in groups) > 1
        ]
        paths = [column.path for column in group]
        found = rows.filter(pk__in=pks).values("pk", *keys, *paths).order_by(F("pk"), *order)
        for pk, same_row in groupby(found, itemgetter("pk")):
            joined = list(same_row)
            lists |= {(pk, path): _nested(joined, [*shared, keys[-1]], path) for path in paths}
    return lists


def _order(column: Column) -> Any:
    # By its name, a relation sorts as its model does.
    return column.path if column.steps[-1].is_relation else F(column.path).asc(nulls_last=True)


def _nested(rows: list[Any], keys: list[str], path: str) -> list[Any]:
    key, *deeper = keys
    # An outer join gives a row of nulls where there is no related row.
    present = [row for row in rows if row[key] is not None]
    if not deeper:
        return [row[path] for row in present]
    return [_nested(list(same), deeper, path) for _, same in groupby(present, itemgetter(key))]
