"""Finds a stall of an Arduino base, which shows only as counts that do not follow the command.

The firmware raises a motor's power for as long as its wheel lags, and the slower the speed asked
for, the slower it raises it. A healthy wheel may therefore stand for seconds before it creeps off.
A wheel counts as stalled only once the firmware must have reached full power. A dead or reversed
encoder looks the same, and matters more, because its wheel then really runs at full power.
"""

FRAMES_PER_S = 30  # speeds are in encoder ticks per frame of the firmware's PID loop

_FULL_POWER = 255
_POWER_PER_TICK = 20 / 50  # Kp / Ko, added each frame and rounded down, in the stock firmware
_SPAN_S = 0.4  # speeds are compared over this time
_LEAST_SPANS = 2  # however fast the power rises, a base needs time to gather speed
_FOLLOWING_SHARE = 0.1  # of the speed asked for
# A wheel that is gathering speed, or braking before it reverses, shows it from span to span.
_GAINING_MPS = 0.05
_BRAKING_SHARE = 0.75


class WheelWatch:
    """Watches one wheel. It reads no clock."""

    def __init__(self, ticks_per_m: float) -> None:
        self._gaining_ticks = _GAINING_MPS * ticks_per_m / FRAMES_PER_S
        self._direction = 0
        self._start_push(direction=0)

    @property
    def is_stalled(self) -> bool:
        return self._power_share >= 1

    def observe(self, target_ticks: int, moved_ticks: int, elapsed_s: float) -> None:
        """`target_ticks` is the speed asked for, per frame; `moved_ticks` is for all the time."""
        direction = (target_ticks > 0) - (target_ticks < 0)
        if direction != self._direction or not direction:
            self._start_push(direction)
            return
        frames = elapsed_s * FRAMES_PER_S
        self._frames += frames
        self._asked_ticks += abs(target_ticks) * frames
        self._moved_ticks += moved_ticks * direction
        if self._frames >= _SPAN_S * FRAMES_PER_S:
            self._judge_span()
            self._start_span()

    def _start_push(self, direction: int) -> None:
        self._was_reversed, self._direction = direction * self._direction < 0, direction
        self._previous_speed: float | None = None
        self._power_share = 0.0  # of the rise to full power, since the wheel last followed
        self._start_span()

    def _start_span(self) -> None:
        self._frames = self._asked_ticks = self._moved_ticks = 0.0

    def _judge_span(self) -> None:
        target, speed = self._asked_ticks / self._frames, self._moved_ticks / self._frames
        previous, self._previous_speed = self._previous_speed, speed
        is_following = speed > _FOLLOWING_SHARE * target
        is_reversed = speed < -_FOLLOWING_SHARE * target
        self._was_reversed = is_reversed or (self._was_reversed and not is_following)
        is_gaining = previous is not None and (
            speed > previous + self._gaining_ticks
            or (previous < -_FOLLOWING_SHARE * target and speed > previous * _BRAKING_SHARE)
        )
        if is_following or is_gaining:
            self._power_share = 0.0
        else:
            rise = int(_POWER_PER_TICK * round(target - speed)) * self._frames
            # A motor that was driven the other way may have to rise from full power in reverse.
            whole_rise = 2 * _FULL_POWER if self._was_reversed else _FULL_POWER
            self._power_share += min(rise / whole_rise, 1 / _LEAST_SPANS)
