"""Pong against the computer. The court is 1 high; the player's paddle is on the left."""

import math
import random
from collections import deque

from affect_teleop.study.games.conditions import PongRules

COURT_WIDTH = 1.7
PADDLE_X = 0.06  # from each end of the court to the paddle's face

_SUBSTEP_S = 1 / 120
_SERVE_PAUSE_S = 0.8
_STEEPEST_RAD = math.radians(50)
_OPPONENT_PACE = 0.5  # of the ball's speed, so that a steep shot can beat it
_LEVEL_STEP = 1.05
_STEPS_DOWN = 4  # a staircase that settles at four returns in five
_LEVELS = (0.5, 3.0)
_RANDOM_SPELL_S = (0.4, 1.5)


class Pong:
    def __init__(self, rules: PongRules, rng: random.Random, level: float | None = None) -> None:
        self.rules = rules
        self.level = level or 1.0  # scales the speeds; only the adaptive condition changes it
        self.successes = self.failures = 0  # the player's returns and misses
        self.points = 0  # balls past the computer
        self.paddle_y = self.opponent_y = 0.5
        self._rng = rng
        self._time_s = 0.0
        self._delayed: deque[tuple[float, int]] = deque()
        self._direction = 0
        self._key_sign, self._sign_until_s = 1, 0.0
        self._serve()

    def step(self, elapsed_s: float, direction: int) -> None:
        """`direction` is what the player holds: -1 up, 1 down, or 0."""
        self._delayed.append((self._time_s + self.rules.key_delay_s, direction))
        count = math.ceil(elapsed_s / _SUBSTEP_S)
        for _ in range(count):
            self._time_s += elapsed_s / count
            self._move_paddles(elapsed_s / count)
            if self._time_s >= self._serve_at_s:
                self._move_ball(elapsed_s / count)

    def _serve(self) -> None:
        self.ball_x, self.ball_y = 0.75 * COURT_WIDTH, 0.5
        self.heading_rad = math.pi + self._rng.uniform(-0.6, 0.6) * _STEEPEST_RAD
        self._serve_at_s = self._time_s + _SERVE_PAUSE_S

    def _keys_as_felt(self) -> int:
        while self._delayed and self._delayed[0][0] <= self._time_s:
            self._direction = self._delayed.popleft()[1]
        if self.rules.has_random_keys and self._time_s >= self._sign_until_s:
            self._key_sign = self._rng.choice((1, 1, -1, 0))
            self._sign_until_s = self._time_s + self._rng.uniform(*_RANDOM_SPELL_S)
        return self._direction * self._key_sign

    def _move_paddles(self, step_s: float) -> None:
        travel = self._keys_as_felt() * self.rules.paddle_speed * math.sqrt(self.level) * step_s
        self.paddle_y = _within_court(self.paddle_y + travel, self.rules.paddle_height / 2)
        reach = _OPPONENT_PACE * self.rules.ball_speed * self.level * step_s
        travel = min(max(self.ball_y - self.opponent_y, -reach), reach)
        self.opponent_y = _within_court(self.opponent_y + travel, self.rules.paddle_height / 2)

    def _move_ball(self, step_s: float) -> None:
        radius, before_x = self.rules.ball_radius, self.ball_x
        travel = self.rules.ball_speed * self.level * step_s
        self.ball_x += travel * math.cos(self.heading_rad)
        free_y = self.ball_y + travel * math.sin(self.heading_rad)
        self.ball_y = _within_court(free_y, radius)
        if self.ball_y != free_y:
            self.heading_rad = -self.heading_rad

        near_x, far_x = PADDLE_X + radius, COURT_WIDTH - PADDLE_X - radius
        if self.ball_x <= near_x < before_x:
            angle_rad = self._rebound(self.paddle_y)
            self._count(is_returned=angle_rad is not None)
            if angle_rad is not None:
                self.heading_rad = angle_rad
        elif before_x < far_x <= self.ball_x:
            angle_rad = self._rebound(self.opponent_y)
            if angle_rad is None:
                self.points += 1
            else:
                self.heading_rad = math.pi - angle_rad
        elif not -radius < self.ball_x < COURT_WIDTH + radius:
            self._serve()

    def _rebound(self, paddle_y: float) -> float | None:
        """Steeper towards the paddle's ends; None for a miss."""
        offset = (self.ball_y - paddle_y) / (self.rules.paddle_height / 2 + self.rules.ball_radius)
        if abs(offset) > 1:
            return None
        # The scatter keeps a still paddle from returning a level ball for ever.
        return (0.75 * offset + self._rng.uniform(-0.25, 0.25)) * _STEEPEST_RAD

    def _count(self, *, is_returned: bool) -> None:
        self.successes += is_returned
        self.failures += not is_returned
        if self.rules.adapts:
            level = self.level * _LEVEL_STEP ** (1 if is_returned else -_STEPS_DOWN)
            self.level = min(max(level, _LEVELS[0]), _LEVELS[1])


def _within_court(y: float, margin: float) -> float:
    return min(max(y, margin), 1 - margin)
