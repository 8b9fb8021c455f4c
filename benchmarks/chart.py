"""The chart in docs/performance.md, as SVG that reads in light and dark themes."""

from collections.abc import Mapping
from html import escape

_COLOURS = ("#2ba977", "#7a8ca0", "#c9975b")
_LEFT, _WIDTH, _BAR = 190, 440, 15


def bars(title: str, groups: Mapping[str, Mapping[str, float]]) -> str:
    """Groups of labelled bars. Each group has its own scale, which its longest bar fills."""
    shapes, y = [f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>'], 38
    for group, values in groups.items():
        shapes.append(f'<text x="10" y="{y + 12}">{escape(group)}</text>')
        for colour, (name, value) in zip(_COLOURS, values.items(), strict=True):
            width = max(value / max(values.values()) * _WIDTH, 1)
            shapes += [
                f'<rect x="{_LEFT}" y="{y}" width="{width:.0f}" height="{_BAR}" fill="{colour}"/>',
                f'<text x="{_LEFT + width + 6:.0f}" y="{y + 12}">{name} {value:,.0f}</text>',
            ]
            y += _BAR + 2
        y += 14
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{y}" fill="#767f88" '
        f'font-family="sans-serif" font-size="13">\n' + "\n".join(shapes) + "\n</svg>\n"
    )
