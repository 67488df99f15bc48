"""Where to write each point's name on a scatter plot, so that names cover neither each other nor the points."""

from typing import NamedTuple

type Spot = tuple[float, float]
"""In percent of the plot's width and height, from its lower left."""

# In pixels. The plot is taken to be about as small as it is ever drawn.
_WIDTH, _HEIGHT = 560, 300
_LETTER, _LINE, _CLEARANCE, _POINT = 6.6, 15, 5, 4
_SHIFTS: list[tuple[float, float]] = [
    (side * _CLEARANCE, way * (_CLEARANCE + (rows - 0.5) * _LINE))
    for rows in (1, 2)
    for way in (1, -1)
    for side in (1, -1)
]
_DOTS_PER_LINE = 24
_COST_OF_A_ROW_AWAY = 6


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def meets(self, other: _Box) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.bottom < other.top and other.bottom < self.top
        )

    def is_on_the_plot(self) -> bool:
        return self.left >= 0 and self.bottom >= 0 and self.right <= _WIDTH and self.top <= _HEIGHT


def place_labels(
    points: list[Spot], lengths: list[int], lines: list[tuple[Spot, Spot]]
) -> list[tuple[float, float] | None]:
    """For each label, in pixels from its point: how far right its near end is, and how far up its middle.

    Earlier labels choose first, and keep off the lines where they can. One that has no room gets None.
    """
    taken = [_around(point, _POINT) for point in points]
    dots = [_around(_along(*line, step / _DOTS_PER_LINE), 1) for line in lines for step in range(_DOTS_PER_LINE + 1)]
    shifts: list[tuple[float, float] | None] = []
    for point, length in zip(points, lengths, strict=True):
        boxes = {shift: _label_box(point, length, *shift) for shift in _SHIFTS}
        costs = {
            shift: sum(map(box.meets, dots)) + abs(shift[1]) / _LINE * _COST_OF_A_ROW_AWAY
            for shift, box in boxes.items()
            if box.is_on_the_plot() and not any(map(box.meets, taken))
        }
        shifts.append(min(costs, key=costs.__getitem__, default=None))
        if chosen := shifts[-1]:
            taken.append(boxes[chosen])
    return shifts


def _along(start: Spot, end: Spot, share: float) -> Spot:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _around(point: Spot, reach: float) -> _Box:
    x, y = point[0] * _WIDTH / 100, point[1] * _HEIGHT / 100
    return _Box(x - reach, y - reach, x + reach, y + reach)


def _label_box(point: Spot, length: int, right: float, up: float) -> _Box:
    x, y, *_ = _around(point, 0)
    left = x + right - (0 if right > 0 else length * _LETTER)
    return _Box(left, y + up - _LINE / 2, left + length * _LETTER, y + up + _LINE / 2)
