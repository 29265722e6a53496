"""The rule that a robot which has bumped into something may only back away from it.

The arbiter and the bridge both enforce it, each with a `Bumps` of its own. The arbiter's also
protects a base that has no bridge, and the bridge's holds whoever publishes `cmd_vel`.
"""

# The sign of the linear speed that takes the robot away from each bumper.
_AWAY_SIGNS = {"front": -1, "rear": 1}


class Bumps:
    """Remembers which sides of the robot are blocked, and says what motion that leaves.

    A side is blocked while its bumper is pressed. It stays blocked after the release until the
    operator centres the stick or backs away, so that a held stick cannot ram the same thing again.

    Speeds are in m/s and rad/s. `half_width_m` is the distance from the middle of a bumper to its
    ends. On a curve of a smaller radius, one end would swing towards what the bumper touches.
    """

    def __init__(self) -> None:
        self._pressed_by_reporter: dict[str, set[str]] = {}
        self._blocked: set[str] = set()

    @property
    def pressed(self) -> set[str]:
        """The sides, `front` and `rear`, whose bumper anybody reports as pressed now."""
        return set().union(*self._pressed_by_reporter.values())

    def observe(self, reporter: str, bumper: str) -> None:
        """Take in a report of `front`, `rear`, `both` or nothing. Any other word counts as both.

        A report replaces only the same reporter's last one, so that one source of reports cannot
        release what another says is pressed.
        """
        word = bumper.strip().lower()
        if not word:
            sides = set()
        elif word in _AWAY_SIGNS:
            sides = {word}
        else:
            sides = set(_AWAY_SIGNS)
        self._pressed_by_reporter[reporter] = sides
        self._blocked |= sides

    def advance(self, asked_mps: float, *, is_centred: bool) -> None:
        """Take in the operator's command, which may unblock a side whose bumper is released."""
        if self._blocked and (is_centred or self._escape_mps(asked_mps) > 0):
            self._blocked = self.pressed

    def limit(
        self, linear_mps: float, angular_radps: float, half_width_m: float
    ) -> tuple[float, float]:
        """As much of this motion as is allowed. A turn that is too tight is widened."""
        if not self._blocked:
            return linear_mps, angular_radps
        escape_mps = self._escape_mps(linear_mps)
        if not escape_mps > 0:
            return 0.0, 0.0
        most_radps = escape_mps / half_width_m
        return linear_mps, min(max(angular_radps, -most_radps), most_radps)

    def objection(self, linear_mps: float, angular_radps: float, half_width_m: float) -> str:
        """Why this motion is not allowed as it stands, or empty text if it is."""
        for side in sorted(self._blocked):
            away_mps = _AWAY_SIGNS[side] * linear_mps
            if away_mps > 0 and away_mps >= abs(angular_radps) * half_width_m:
                continue
            if side in self.pressed:
                return f"the {side} bumper is pressed"
            return f"the {side} bumper was pressed: centre the stick to go on"
        return ""

    def _escape_mps(self, linear_mps: float) -> float:
        """How fast this speed leaves all the blocked sides. It is never positive between two."""
        return min(_AWAY_SIGNS[side] * linear_mps for side in self._blocked)
