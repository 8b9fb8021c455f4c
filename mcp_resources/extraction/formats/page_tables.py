"""The tables on a page: those that are ruled, and those whose text only lines up."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise, product

from mcp_resources.extraction.formats import notation, page_runs
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.page_runs import Run

# Rules this many points apart are the same rule, or meet.
TOLERANCE = 3
# A page with more is a drawing.
MOST_RULES = 600
MOST_COLUMNS = 60

_NUMBER = re.compile(r"[^\w]*\d[\d\W]*")


def ruled(rules: list[Box], words: list[Run]) -> tuple[list[Run], list[Run]]:
    """The ruled tables, each as one run of Markdown, and the words that are in none."""
    tables = []
    for across, down in sorted(_grids(rules), key=lambda grid: reduce(Box.join, grid[0]).area):
        box = reduce(Box.join, across + down)
        inside = [word for word in words if _holds(box, word)]
        if inside and (text := _Grid(box, across, down).table(inside)):
            words = [word for word in words if not _holds(box, word)]
            tables.append(Run(box, text, box.top + 1, 1, min(word.order for word in inside)))
    return tables, words


def _middle(run: Run) -> tuple[float, float]:
    y = (run.box.top + run.box.bottom) / 2 if run.askew else run.baseline - 0.3 * run.size
    return (run.box.left + run.box.right) / 2, y


def _holds(box: Box, run: Run) -> bool:
    x, y = _middle(run)
    return box.left < x < box.right and box.top < y < box.bottom


def _flipped(box: Box) -> Box:
    return Box(box.top, box.left, box.bottom, box.right)


def _joined(rules: Iterable[Box]) -> list[Box]:
    """Horizontal rules, with the pieces of each as one."""
    lines: list[list[Box]] = []
    for rule in sorted(rules, key=lambda each: each.top):
        if not lines or rule.top - lines[-1][0].top > TOLERANCE:
            lines.append([])
        lines[-1].append(rule)
    whole: list[Box] = []
    for line in lines:
        y, start = line[0].top, len(whole)
        for rule in sorted(line):
            if len(whole) > start and rule.left <= whole[-1].right + TOLERANCE:
                whole[-1] = whole[-1]._replace(right=max(rule.right, whole[-1].right))
            else:
                whole.append(Box(rule.left, y, rule.right, y))
    return [rule for rule in whole if rule.width > 2 * TOLERANCE]


def _grids(rules: list[Box]) -> Iterator[tuple[list[Box], list[Box]]]:
    """Each set of horizontal and vertical rules that meet."""
    across = _joined(rule for rule in rules if rule.width > rule.height)
    down = [_flipped(e) for e in _joined(_flipped(r) for r in rules if r.width <= r.height)]
    while across and down and len(across) + len(down) <= MOST_RULES:
        grid: tuple[list[Box], list[Box]] = ([across.pop()], [])
        queue = list(grid[0])
        while queue:
            rule = queue.pop()
            others, taken = (down, grid[1]) if rule.height == 0 else (across, grid[0])
            met = [other for other in others if other.gap(rule) <= TOLERANCE]
            for other in met:
                others.remove(other)
            taken += met
            queue += met
        if len(grid[0]) > 1 and grid[1]:
            yield grid


class _Grid:
    """The cells between rules. Where a rule is missing, cells are merged."""

    def __init__(self, box: Box, across: list[Box], down: list[Box]) -> None:
        self.xs = _places(box.left, box.right, (rule.left for rule in down))
        self.ys = _places(box.top, box.bottom, (rule.top for rule in across))
        self.floors = _walls(across, self.ys, self.xs)
        self.walls = _walls(map(_flipped, down), self.xs, self.ys)

    def table(self, words: list[Run]) -> str:
        """The table as Markdown, or nothing if the rules are a frame or a chart's."""
        height, width = len(self.ys) - 1, len(self.xs) - 1
        origins: dict[tuple[int, int], tuple[int, int]] = {}
        for row, column in product(range(height), range(width)):
            if column and (column, row) not in self.walls:
                origins[row, column] = origins[row, column - 1]
            elif row and (row, column) not in self.floors and origins[row - 1, column][1] == column:
                origins[row, column] = origins[row - 1, column]
            else:
                origins[row, column] = (row, column)
        cells: dict[tuple[int, int], list[Run]] = defaultdict(list)
        for word in words:
            x, y = _middle(word)
            place = (bisect_left(self.ys, y, 1, height) - 1, bisect_left(self.xs, x, 1, width) - 1)
            cells[origins[place]].append(word)
        if min(len({origin[axis] for origin in cells}) for axis in (0, 1)) < 2:
            return ""
        lines = {origin: page_runs.rows(page_runs.phrases(e)) for origin, e in cells.items()}
        # Rules that part only some of the columns leave the rest to be told by their alignment.
        if any(sum(len(_spread(row)) > 1 for row in each) > 2 for each in lines.values()):
            return ""
        runs = {origin: [page_runs.join(row) for row in each] for origin, each in lines.items()}
        rows: list[list[str]] = []
        for row in range(height):
            keys = [origins[row, column] for column in range(width)]
            if len(set(keys)) == 1:
                keys = keys[:1]
            rows += _unruled_rows([runs.get(key, []) for key in keys], [k[0] == row for k in keys])
        return notation.table(rows)


def _spread(row: list[Run]) -> list[Run]:
    return row if len(row) == 1 else page_runs.close_up(row)


def _places(first: float, last: float, inner: Iterable[float]) -> list[float]:
    between = {each for each in inner if first + TOLERANCE < each < last - TOLERANCE}
    return [first, *sorted(between), last]


def _walls(rules: Iterable[Box], levels: list[float], stops: list[float]) -> set[tuple[int, int]]:
    """The level of each rule, with each interval between stops that it covers."""
    middles = [(start + end) / 2 for start, end in pairwise(stops)]
    return {
        (bisect_left(levels, rule.top - 0.01), interval)
        for rule in rules
        for interval in range(bisect_left(middles, rule.left), bisect_right(middles, rule.right))
    }


def _unruled_rows(cells: list[list[Run]], begun: list[bool]) -> list[list[str]]:
    """One ruled row, or a row for each of its lines if they are lines of figures."""
    figures = [sum(bool(_NUMBER.fullmatch(run.text)) for run in cell) for cell in cells]
    if not (all(begun) and max(figures) > 1 and sum(len(cell) > 1 for cell in cells) > 1):
        return [["\n".join(run.text for run in cell) for cell in cells]]
    lines = page_runs.rows({run for cell in cells for run in cell})
    return [[" ".join(run.text for run in line if run in cell) for cell in cells] for line in lines]


def aligned(rows: list[list[Run]]) -> str:
    """Rows of phrases as a table, with each phrase in the column or columns that it stands in."""
    columns: list[Box] = []
    # The fullest rows lay the columns down, so that a heading over several does not fuse them.
    for row in sorted(rows, key=len, reverse=True):
        for run in row:
            met = [index for index, each in enumerate(columns) if each.across(run.box) < 0]
            shared = met and any(o is not run and o.box.across(columns[met[0]]) < 0 for o in row)
            if not met:
                columns.append(run.box)
            elif len(met) == 1 and not shared and len(row) > 1:
                columns[met[0]] = columns[met[0]].join(run.box)
        if len(columns) > MOST_COLUMNS:
            return "\n".join(" | ".join(run.text for run in each) for each in rows)
    columns.sort()
    full = {
        index
        for index, column in enumerate(columns)
        if 2 * sum(column.across(run.box) < 0 for row in rows[1:] for run in row) >= len(rows)
    }
    grid = [[""] * len(columns) for _row in rows]
    for cells, row in zip(grid, rows, strict=True):
        for run in row:
            met = [i for i, each in enumerate(columns) if each.across(run.box) < 0]
            free = [i for i in met if all(o is run or o.box.across(columns[i]) >= 0 for o in row)]
            # A heading stands over each column that it spans. Anything else starts in the first.
            spans = cells is grid[0] and len(row) > 1 and all(i in full for i in free)
            for index in (free or met)[: None if spans else 1]:
                cells[index] = f"{cells[index]} {run.text}".strip()
    _join_headings(grid, columns)
    return notation.table(grid)


def _join_headings(grid: list[list[str]], columns: list[Box]) -> None:
    """Move a heading over its values, where one is aligned left and the others right."""
    for index in range(len(columns)):
        if grid[0][index] and len(grid) > 1 and not any(row[index] for row in grid[1:]):
            headless = [
                i for i in (index - 1, index + 1) if 0 <= i < len(columns) and not grid[0][i]
            ]
            if headless := [i for i in headless if i and any(row[i] for row in grid)]:
                nearest = min(headless, key=lambda i: columns[i].across(columns[index]))
                grid[0][nearest], grid[0][index] = grid[0][index], ""
