"""How every format writes tables, raised text, symbols and tick boxes in Markdown."""

import re
from collections.abc import Sequence

# Noncharacters, which no document holds, carry through the converter what it has no word for.
RAISED, LOWERED, LEVEL, PAGE, CAPTION = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3", "\ufdd4"
UNKNOWN = "\ufffd"
# A merged cell's value stands in each row and column that it covers, unless it is longer.
LONGEST_REPEAT = 200

_PLAIN = "0123456789+-\u2212\u2013=()"
_SCRIPTS = {
    RAISED: ("^", str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")),
    LOWERED: ("_", str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")),
}
_SCRIPT = re.compile(f"([{RAISED}{LOWERED}])([^{RAISED}-{LEVEL}]*){LEVEL}")
_ADJOINING = re.compile(
    f"([{RAISED}{LOWERED}])[^{RAISED}-{LEVEL}]*(?:{LEVEL}\\1[^{RAISED}-{LEVEL}]*)+"
)
_MARKS = re.compile(f"[{RAISED}-{CAPTION}]")
# These mean the same on the line.
_ORDINARY = re.compile(r"st|nd|rd|th|er|re|ème|[®™©*†‡°]+|")

_SYMBOL = dict(
    zip(
        (*range(0x20, 0x7F), *range(0xA1, 0xE0), 0xE5, 0xF2),
        " !∀#∃%&∋()\u2217+,\u2212./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
        "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}\u223c"
        "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓∑∫",  # noqa: RUF001
        strict=True,
    )
)
_WINGDINGS = dict(
    zip(
        b" (*JLlnopqruvx\x9f\xa1\xa7\xa8\xd8\xdf\xe0\xe1\xe2\xe7\xe8\xf0\xfb\xfc\xfd\xfe",
        " ☎✉☺☹●■☐☐☐☐◆❖☒•○▪☐➢←→↑↓←→⇨✗✓☒☑",
        strict=True,
    )
)
_FONTS = {"symbol": _SYMBOL, "symbolmt": _SYMBOL, "wingdings": _WINGDINGS}
_FONTS["wingdings 2"] = dict(zip(b"OPQRST\xa3", "✗✓☒☑☒☒☐", strict=True))


def is_symbol_font(font: str) -> bool:
    """Whether a font draws signs in the place of letters."""
    return font.lower() in _FONTS


def symbol(font: str, code: int) -> str:
    """The character that a symbol font draws for a code."""
    return _FONTS.get(font.lower(), {}).get(code & 0xFF, UNKNOWN)


def in_font(font: str, text: str) -> str:
    """A text as a font shows it. A symbol font's codes are letters, or are in a private range."""
    if not is_symbol_font(font):
        return text
    return "".join(
        symbol(font, ord(c)) if c >= " " and ord(c) >> 8 in (0, 0xF0) else c for c in text
    )


def tick_box(ticked: bool) -> str:
    """A tick box or a radio button."""
    return "[x]" if ticked else "[ ]"


def scripts(text: str) -> str:
    """Text with its marked runs as ``10⁶``, or as ``x^(n+1)`` where Unicode has no such forms."""
    text = _ADJOINING.sub(lambda run: run[0].replace(LEVEL + run[1], ""), text)
    return _MARKS.sub("", _SCRIPT.sub(_script, text))


def _script(match: re.Match[str]) -> str:
    (sign, forms), words = _SCRIPTS[match[1]], match[2].strip()
    if _ORDINARY.fullmatch(words):
        return match[2]
    shown = f"{sign}({words})" if words.strip(_PLAIN) or "." in words else words.translate(forms)
    return match[2].replace(words, shown, 1)


def table(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table, without its empty rows and columns."""
    rows = [row for row in rows if any(row)]
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    if len(rows) == len(used) == 1:
        return rows[0][used[0]]
    lines = []
    for row in rows:
        cells = (_cell(row[column]) if column < len(row) else "" for column in used)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines[:1], "|" + " --- |" * len(used), *lines[1:]]) if lines else ""


def _cell(text: str) -> str:
    text = text.strip().replace("|", r"\|")
    return re.sub(r"\n\s*", "<br>", text) if "\n" in text else text
