"""Which motion a bump forbids, and until when."""

_SIGNS = {"front": 1, "rear": -1}  # of the linear speed that drives into that bumper


class Bumps:
    """A bumper blocks while it is pressed, and then until the operator stops pushing into it."""

    def __init__(self) -> None:
        self._pressed: dict[str, set[str]] = {}  # by who reported it
        self._blocked: set[str] = set()

    def observe(self, reporter: str, bumper: str) -> None:
        """`bumper` is front, rear, both or empty. A word that we do not know counts as both."""
        word = bumper.strip().lower()
        sides = {word} if word in _SIGNS else set(_SIGNS) if word else set()
        self._pressed[reporter] = sides
        self._blocked |= sides

    def advance(self, asked_mps: float, *, is_centred: bool) -> None:
        if self._blocked:
            self._blocked = {
                side
                for side in self._blocked
                if self._is_pressed(side) or not (is_centred or asked_mps * _SIGNS[side] < 0)
            }

    def objection(self, linear_mps: float, angular_radps: float, half_width_m: float) -> str:
        """Why this motion is forbidden, or empty. Both ends of a bumper must move away."""
        for side in sorted(self._blocked):
            away_mps = -_SIGNS[side] * linear_mps
            if away_mps > 0 and away_mps >= abs(angular_radps) * half_width_m:
                continue
            if self._is_pressed(side):
                return f"the {side} bumper is pressed"
            return f"the {side} bumper was pressed: centre the stick to go on"
        return ""

    def _is_pressed(self, side: str) -> bool:
        return any(side in sides for sides in self._pressed.values())
