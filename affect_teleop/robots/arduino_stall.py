"""Finds a stalled wheel of an Arduino base, from encoder counts that do not follow the command.

The firmware raises a motor's power for as long as its wheel lags, and the slower the speed asked
for, the slower it raises it. A healthy wheel may therefore stand for seconds before it creeps off.
A wheel counts as stalled only once the firmware must have reached full power. A dead or reversed
encoder looks the same, and matters more, because its wheel really speeds up until then.

These are the times to the stop with the stock gains and 2000 ticks per metre, on the synthetic
motor of `test/robots/test_arduino_stall.py`:

===========  =============  ============  ================
Speed asked  Blocked wheel  Dead encoder  Reversed encoder
===========  =============  ============  ================
0.5 m/s      1.0 s          0.9 s         1.3 s
0.25 m/s     1.8 s          1.7 s         1.3 s
0.05 m/s     9.0 s          8.9 s         4.1 s
===========  =============  ============  ================
"""

FRAMES_PER_S = 30  # of the firmware's PID loop, whose speeds are in encoder ticks per frame

_FULL_POWER = 255
_POWER_PER_TICK = 20 / 50  # the stock firmware's Kp / Ko, which it adds each frame, rounded down
_SPAN_S = 0.4  # speeds are averaged over this time
_LEAST_SPANS = 2  # however fast the power rises, a base needs time to gather speed
_FOLLOWING_SHARE = 0.1  # a wheel that reaches this share of the speed asked for is not stalled
# Neither is one that gains this much speed from one span to the next,
_GAINING_MPS = 0.05
# nor one that still turns the wrong way, but has slowed to this share of its speed.
_BRAKING_SHARE = 0.75


class StallDetector:
    """Watches one wheel. It reads no clock."""

    def __init__(self, ticks_per_m: float) -> None:
        self._gaining_ticks = _GAINING_MPS * ticks_per_m / FRAMES_PER_S
        self._direction = 0
        self._start_push(direction=0)

    @property
    def is_stalled(self) -> bool:
        return self._power_share >= 1

    def observe(self, target_ticks: int, moved_ticks: int, elapsed_s: float) -> None:
        """Take in the speed asked for, in ticks per frame, and the ticks counted in `elapsed_s`."""
        direction = (target_ticks > 0) - (target_ticks < 0)
        if direction != self._direction or not direction:
            self._start_push(direction)
            return
        frames = elapsed_s * FRAMES_PER_S
        self._frames += frames
        self._asked_ticks += abs(target_ticks) * frames
        self._moved_ticks += moved_ticks * direction
        if self._frames >= _SPAN_S * FRAMES_PER_S:
            self._end_span()
            self._start_span()

    def _start_push(self, direction: int) -> None:
        self._was_reversed = direction * self._direction < 0
        self._direction = direction
        self._previous_speed: float | None = None
        self._power_share = 0.0  # of the rise to full power, since the wheel last followed
        self._start_span()

    def _start_span(self) -> None:
        self._frames = self._asked_ticks = self._moved_ticks = 0.0

    def _end_span(self) -> None:
        # Both are in ticks per frame, and positive in the direction asked for.
        target = self._asked_ticks / self._frames
        speed = self._moved_ticks / self._frames
        least_speed = _FOLLOWING_SHARE * target
        is_following = speed > least_speed
        if is_following:
            self._was_reversed = False
        elif speed < -least_speed:
            self._was_reversed = True

        if is_following or self._is_catching_up(speed, least_speed):
            self._power_share = 0.0
        else:
            rise = int(_POWER_PER_TICK * round(target - speed)) * self._frames
            # A motor that was driven the other way may have to rise from full power in reverse.
            whole_rise = 2 * _FULL_POWER if self._was_reversed else _FULL_POWER
            self._power_share += min(rise / whole_rise, 1 / _LEAST_SPANS)
        self._previous_speed = speed

    def _is_catching_up(self, speed: float, least_speed: float) -> bool:
        previous = self._previous_speed
        if previous is None:
            return False
        is_gaining = speed > previous + self._gaining_ticks
        is_braking = previous < -least_speed and speed > previous * _BRAKING_SHARE
        return is_gaining or is_braking
