"""Computes the SVG paths of a canvas's edges. A point is a complex number, with y as its imaginary part."""

from typing import NamedTuple

_OUTWARDS = {"top": -1j, "right": 1 + 0j, "bottom": 1j, "left": -1 + 0j}
_HEAD_LENGTH = 14
_HEAD_HALF_WIDTH = 7
_LEAST_BEND, _MOST_BEND = 40, 150


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> complex:
        return complex(self.x + self.width / 2, self.y + self.height / 2)


class End(NamedTuple):
    point: complex
    outwards: complex
    has_head: bool


class Arrow(NamedTuple):
    curve: str
    heads: str
    middle: complex


def end_at(box: Box, side: str, other: Box, *, has_head: bool) -> End:
    """Places an edge's end on a side of `box`. With no `side`, it takes the one that faces the `other` box."""
    outwards = _OUTWARDS.get(side) or _facing(box, other)
    point = box.centre + complex(outwards.real * box.width, outwards.imag * box.height) / 2
    return End(point, outwards, has_head)


def arrow_between(start: End, end: End) -> Arrow:
    """Joins two ends with a cubic Bézier curve."""
    bend = min(max(abs(end.point - start.point) / 2, _LEAST_BEND), _MOST_BEND)
    first, last = _foot(start), _foot(end)
    second, third = first + bend * start.outwards, last + bend * end.outwards
    curve = f"M{_coordinates(first)}C{_coordinates(second, third, last)}"
    heads = "".join(_head(one) for one in (start, end) if one.has_head)
    return Arrow(curve, heads, middle=(first + 3 * second + 3 * third + last) / 8)


def _facing(box: Box, other: Box) -> complex:
    way = other.centre - box.centre
    gap_across = abs(way.real) - (box.width + other.width) / 2
    gap_down = abs(way.imag) - (box.height + other.height) / 2
    if gap_across > gap_down:
        return _OUTWARDS["right" if way.real > 0 else "left"]
    return _OUTWARDS["bottom" if way.imag > 0 else "top"]


def _foot(end: End) -> complex:
    """Returns the base of the arrowhead. The curve stops there, so that it does not blunt the tip."""
    return end.point + _HEAD_LENGTH * end.outwards if end.has_head else end.point


def _head(end: End) -> str:
    across = _HEAD_HALF_WIDTH * end.outwards * 1j
    return f"M{_coordinates(end.point, _foot(end) + across, _foot(end) - across)}z"


def _coordinates(*points: complex) -> str:
    return " ".join(f"{point.real:.0f},{point.imag:.0f}" for point in points)
