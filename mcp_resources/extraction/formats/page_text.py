"""A page's words as Markdown: in reading order, with its headings, paragraphs and tables."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from mcp_resources.extraction.formats import page_runs, page_tables
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.page_runs import Run

# Columns within columns, and how many gutters are tried for each.
DEEPEST = 12
MOST_GUTTERS = 8

_BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]+)([-\u2010\xad])(\n|<br>)([^\W\d_]+)(\S*) ?")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")

Rows = list[list[Run]]


def write(words: list[Run], rules: list[Box], body_size: float | None = None) -> str:
    """The text of a page. Headings are told by their size, if that of the body is given."""
    tables, words = page_tables.ruled(rules, words)
    runs = page_runs.phrases(words)
    upright = [run for run in runs if not run.askew]
    blocks = [
        block
        for column in _columns(page_runs.rows(upright + tables), DEEPEST)
        for block in _blocks(column, set(tables), body_size)
    ]
    return "\n\n".join([*blocks, *(run.text for run in runs if run.askew)])


def mend_hyphens(pages: list[str]) -> list[str]:
    """Join the words that a line's end broke, and keep the hyphens that belong to a word.

    The document's own words decide. With no evidence, the break stays as it is shown.
    """
    text = "\n".join(pages)
    known = set(_WORD.findall(_BROKEN_WORD.sub(" ", text).lower()))
    known |= {part for word in known for part in word.split("-")}
    hyphenates = any((e[1] + e[4]).lower() in known for e in _BROKEN_WORD.finditer(text))

    def mend(match: re.Match[str]) -> str:
        start, hyphen, end_of_line, end, rest = match.groups()
        first, second = start.lower(), end.lower()
        if hyphen == "\xad" or (first + second in known and f"{first}-{second}" not in known):
            hyphen = ""
        elif f"{first}-{second}" not in known and end.islower() and not start.isupper():
            if not hyphenates or any(len(half) > 3 and half in known for half in (first, second)):
                return match[0]
            hyphen = ""
        return f"{start}{hyphen}{end}{rest}{end_of_line if match[0].endswith(' ') else ''}"

    return [_BROKEN_WORD.sub(mend, page).replace("\xad", "-") for page in pages]


def _is_prose(run: Run) -> bool:
    return run.box.width > 9 * run.size and sum(map(str.isalpha, run.text)) > len(run.text) / 2 > 6


def _columns(rows: Rows, depth: int) -> Iterator[Rows]:
    """The rows of each column of running text, in reading order."""
    starts = Counter(round(run.box.left / 4) * 4 for row in rows for run in row[1:])
    starts.update(round(row[0].box.left / 4) * 4 for row in rows if _is_prose(row[0]))
    best: tuple[int, int, int, float] | None = None
    edges = [edge for edge, count in starts.most_common(MOST_GUTTERS) if count > 1 and depth]
    for gutter in (edge - margin for edge in edges for margin in (4, 10)):
        first = 0
        crossed = [
            i for i, row in enumerate(rows) if any(r.box.left < gutter < r.box.right for r in row)
        ]
        for end in (*crossed, len(rows)):
            better = end - first > (best[0] if best else 1)
            if better and _are_columns([run for row in rows[first:end] for run in row], gutter):
                best = (end - first, first, end, gutter)
            first = end + 1
    if best is None:
        yield rows
        return
    _length, first, end, cut = best
    runs = [run for row in rows[first:end] for run in row]
    sides = [
        page_runs.rows(r for r in runs if (r.box.left < cut) == left) for left in (True, False)
    ]
    if sum(page_runs.is_right_to_left(run.text) for run in runs) > len(runs) / 2:
        sides.reverse()
    for part in filter(None, (rows[:first], *sides, rows[end:])):
        yield from _columns(part, depth - 1)


def _are_columns(runs: list[Run], gutter: float) -> bool:
    """Whether the two sides are read one after the other, and not across as a table is."""
    sides = [[run for run in runs if (run.box.left < gutter) == left] for left in (True, False)]
    if not all(sides):
        return False
    prose = [sum(map(_is_prose, side)) for side in sides]
    shares = [count / len(side) for count, side in zip(prose, sides, strict=True)]
    ordered = sorted(runs, key=lambda run: run.order)
    turns = sum((a.box.left < gutter) != (b.box.left < gutter) for a, b in pairwise(ordered))
    if turns > max(3, min(map(len, sides)) / 4):
        return min(prose) >= 6 and min(shares) > 0.7
    if min(prose) >= 2 and min(map(len, sides)) > 2:
        return True
    # A table can be stored column by column, but then its rows line up.
    fewer, more = sorted(sides, key=len)
    baselines = {round(run.baseline) for run in more}
    level = sum(round(run.baseline) in baselines for run in fewer)
    return max(prose) >= 3 and level < 0.7 * len(fewer)


def _blocks(rows: Rows, tables: set[Run], body_size: float | None) -> Iterator[str]:
    rows = [
        part
        for row in rows
        for part in (*([run] for run in row if run in tables), [r for r in row if r not in tables])
        if part
    ]
    rows = [page_runs.close_up(row) for row in rows]
    lines: list[Run] = []
    index = 0
    while index < len(rows):
        end = _end_of_table(rows, index, tables)
        if end > index + 1 or rows[index][0] in tables:
            yield from _paragraphs(lines, body_size)
            lines = []
            yield page_tables.aligned(rows[index:end]) if end > index + 1 else rows[index][0].text
        else:
            lines.append(page_runs.join(rows[index]))
        index = end
    yield from _paragraphs(lines, body_size)


def _end_of_table(rows: Rows, first: int, tables: set[Run]) -> int:
    """The end of the rows from ``first`` that have several cells, or stand within one."""
    end = first + 1
    if len(rows[first]) < 2:
        return end
    for index in range(first + 1, len(rows)):
        row, above, full = rows[index], rows[index - 1], rows[end - 1]
        size = max(run.size for run in row)
        gap = (row[0].baseline - above[0].baseline) / size
        if row[0] in tables or gap > 3.6 or index - end > 6:
            break
        if len(row) > 1:
            widest = max(map(len, (rows[first], *rows[max(first, end - 9) : end])))
            if gap > 2.2 and index > first + 1 and len(row) > widest + 1:
                break
            end = index + 1
        elif sum(run.box.across(row[0].box) < 0 for run in full) > 1:
            break
        elif index == end and gap < 1.7 and row[0].box.left > full[0].box.right:
            end = index + 1
    return end


def _paragraphs(lines: list[Run], body_size: float | None) -> Iterator[str]:
    groups: list[list[Run]] = []
    for line in lines:
        last = groups[-1][-1] if groups else None
        alike = last and (
            body_size is None or (abs(last.size - line.size) < 1 and last.bold <= line.bold)
        )
        if last and alike and line.baseline - last.baseline < 1.65 * line.size:
            groups[-1].append(line)
        else:
            groups.append([line])
    for group in groups:
        text = "\n".join(line.text for line in group)
        if level := _heading_level(group, text, body_size):
            yield f"{'#' * level} {' '.join(text.split())}"
        else:
            yield re.sub(r"(?m)^(?=#+ )", r"\\", text)


def _heading_level(lines: list[Run], text: str, body_size: float | None) -> int:
    if not body_size or len(lines) > 3 or len(text) > 160 or sum(map(str.isalpha, text)) < 3:
        return 0
    ratio = lines[0].size / body_size
    if text.endswith((".", ",", ";")) or text[0].islower():
        return 0
    bold = len(lines) == 1 and lines[0].bold and ratio > 0.95 and len(text) < 80
    return 1 if ratio > 1.5 else 2 if ratio > 1.15 else 3 if bold else 0
