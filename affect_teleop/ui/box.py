"""A rectangle in layout units, cut into smaller ones to lay out a screen."""

from typing import NamedTuple

Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: Point, width: float, height: float) -> "Box":
        return cls(centre[0] - width / 2, centre[1] - height / 2, width, height)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> Point:
        return self.at(0.5, 0.5)

    def at(self, across: float, down: float) -> Point:
        """The point at these shares of the width and the height."""
        return self.left + across * self.width, self.top + down * self.height

    def inset(self, x: float, y: float) -> "Box":
        return Box(self.left + x, self.top + y, self.width - 2 * x, self.height - 2 * y)

    def cut_top(self, height: float, gap: float = 0) -> tuple["Box", "Box"]:
        """The strip, and the rest; likewise for the other sides."""
        rest = self._replace(top=self.top + height + gap, height=self.height - height - gap)
        return self._replace(height=height), rest

    def cut_bottom(self, height: float, gap: float = 0) -> tuple["Box", "Box"]:
        rest, strip = self.cut_top(self.height - height - gap, gap)
        return strip, rest

    def cut_left(self, width: float, gap: float = 0) -> tuple["Box", "Box"]:
        rest = self._replace(left=self.left + width + gap, width=self.width - width - gap)
        return self._replace(width=width), rest

    def cut_right(self, width: float, gap: float = 0) -> tuple["Box", "Box"]:
        rest, strip = self.cut_left(self.width - width - gap, gap)
        return strip, rest

    def rows(self, count: int, gap: float = 0) -> list["Box"]:
        step = (self.height + gap) / count
        return [self._replace(top=self.top + n * step, height=step - gap) for n in range(count)]

    def columns(self, count: int, gap: float = 0) -> list["Box"]:
        step = (self.width + gap) / count
        return [self._replace(left=self.left + n * step, width=step - gap) for n in range(count)]
