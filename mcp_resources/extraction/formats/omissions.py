"""What a reader leaves out of a document: its hidden content, and what it cannot read."""

from collections import Counter

from mcp_resources.extraction.values import Extraction


class Omissions:
    """A tally, which ends as an extraction's ``hidden`` and ``unread``."""

    def __init__(self) -> None:
        self._hidden: Counter[str] = Counter()
        self._unread: dict[str, None] = {}

    def hide(self, kind: str, count: int = 1) -> None:
        """Count hidden content. ``kind`` is a phrase with "(s)" where its plural differs."""
        if count:
            self._hidden[kind] += count

    def unread(self, part: str) -> str:
        """Name a part that cannot be read. Returns the words that stand for it in the text."""
        self._unread[sentence := f"Not read: {part}."] = None
        return f"[{sentence}]"

    def caution(self, sentence: str) -> str:
        """Say that a part may be misread. Returns the words that say so in the text."""
        self._unread[sentence] = None
        return f"[{sentence}]"

    def record(self, found: Extraction) -> Extraction:
        """Add the tally to an extraction."""
        found.unread += self._unread
        found.hidden += [
            f"{count:,} {kind.replace('(s)', '' if count == 1 else 's')}"
            for kind, count in self._hidden.items()
        ]
        return found


HIDDEN_TEXT = "piece(s) of hidden text"
HIDDEN_SHAPE = "hidden shape(s)"
HIDDEN_SLIDE = "hidden slide(s)"
HIDDEN_SHEET = "hidden sheet(s)"
HIDDEN_ROW = "hidden row(s)"
HIDDEN_COLUMN = "hidden column(s)"
HIDDEN_CELL = "hidden cell(s)"
COMMENT = "comment(s)"
DELETION = "tracked deletion(s)"
