"""Rectangles on a page."""

from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    def join(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def across(self, other: "Box") -> float:
        """The horizontal gap to another box. It is negative if they overlap."""
        return max(self.left, other.left) - min(self.right, other.right)

    def down(self, other: "Box") -> float:
        """The vertical gap to another box. It is negative if they overlap."""
        return max(self.top, other.top) - min(self.bottom, other.bottom)

    def gap(self, other: "Box") -> float:
        """The larger of the two gaps."""
        return max(self.across(other), self.down(other))

    def holds(self, other: "Box") -> bool:
        """Whether nearly all of the other box is inside this one."""
        return self.gap(other) < 0 and self.across(other) * self.down(other) >= 0.8 * other.area
