"""The rules of the two calibration games, anagrams and Pong. `screens` draws them.

The games and their conditions are those of Rani and Sarkar, "Operator Engagement Detection for
Robot Behavior Adaptation". The paper gives no figures, so all figures here are ours. Only scripts
have played them, so check in a pilot that people's ratings differ between the conditions.

The anagrams are in English. They come from 4,354 everyday words. Any word of a list of 104,454 is
accepted, and the same list proves a puzzle unsolvable. scripts/make_word_lists.py derives both
lists from Kevin Atkinson's SCOWL, whose notice lies beside them in wordlists/.
"""

import gzip
import math
import random
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class AnagramRules:
    """One condition of the anagram game."""

    aim: str  # the state that the condition is meant to bring about
    length: float  # of the words, in letters
    adapts: bool = False  # the length follows the player's skill
    is_barely_scrambled: bool = False  # only two neighbouring letters are swapped
    is_unsolvable: bool = False
    deadline_s: float | None = None  # shown as a shrinking bar
    pass_after_s: float = 3.0  # a word cannot be passed before this


@dataclass(frozen=True)
class PongRules:
    """One condition of Pong. Lengths are in heights of the court, and speeds per second."""

    aim: str  # the state that the condition is meant to bring about
    ball_speed: float = 0.95
    ball_radius: float = 0.016
    paddle_speed: float = 1.5
    paddle_height: float = 0.17
    adapts: bool = False  # the speeds follow the player's skill
    key_delay_s: float = 0.0
    has_random_keys: bool = False  # the keys reverse or go dead from time to time


CONDITIONS: dict[str, AnagramRules | PongRules] = {
    "anagrams-trivial": AnagramRules("boredom", length=4, is_barely_scrambled=True),
    "anagrams-balanced": AnagramRules("engagement", length=5, adapts=True),
    "anagrams-timed": AnagramRules("anxiety", length=5, deadline_s=8.0),
    "anagrams-unsolvable": AnagramRules(
        "frustration", length=6, is_unsolvable=True, pass_after_s=12.0
    ),
    "pong-slow": PongRules(
        "boredom", ball_speed=0.3, ball_radius=0.04, paddle_speed=0.6, paddle_height=0.5
    ),
    "pong-balanced": PongRules("engagement", ball_radius=0.012, paddle_height=0.15, adapts=True),
    "pong-frantic": PongRules("anxiety", ball_speed=2.3, paddle_speed=2.0),
    "pong-sluggish": PongRules("frustration", paddle_speed=0.5, key_delay_s=0.45),
    "pong-twitchy": PongRules("frustration", paddle_speed=6.5),
    "pong-random": PongRules("frustration", has_random_keys=True),
}

_VOWELS = "aeiou"
_COMMON_CONSONANTS = "bcdfghlmnprstvw"


@cache
def _word_list(name: str) -> tuple[str, ...]:
    packed = (files("affect_teleop.study") / "wordlists" / f"{name}.txt.gz").read_bytes()
    return tuple(gzip.decompress(packed).decode().split())


def signature(letters: str) -> str:
    """The letters in alphabetical order, which is the same for all anagrams of each other."""
    return "".join(sorted(letters))


@cache
def _words_by_signature() -> dict[str, list[str]]:
    by_signature: dict[str, list[str]] = {}
    for word in _word_list("dictionary"):
        by_signature.setdefault(signature(word), []).append(word)
    return by_signature


def solutions(letters: str) -> list[str]:
    """Every word that these letters spell."""
    return _words_by_signature().get(signature(letters), [])


class WordBag:
    """Deals puzzles. It repeats no set of letters, nor any in `seen`, until all are used."""

    def __init__(self, rng: random.Random, seen: Iterable[str] = ()) -> None:
        self._rng = rng
        self._seen_signatures = {signature(letters) for letters in seen}
        self._unused_words: list[str] = []

    def scrambled(self, length: int, *, barely: bool = False) -> str:
        """The letters of a word, in an order that is no word."""
        while True:
            word = self._draw_word(length)
            orders = _neighbour_swaps(word) if barely else self._shuffles(word)
            puzzles = [order for order in orders if order not in solutions(word)]
            if puzzles:
                return self._rng.choice(puzzles)

    def unsolvable(self, length: int) -> str:
        """Letters that spell no word, but look as promising as any others.

        They are those of a word, with one vowel or consonant changed for another.
        """
        while True:
            letters = self._shuffles(self._draw_word(length))[0]
            replacements = _VOWELS if letters[0] in _VOWELS else _COMMON_CONSONANTS
            puzzle = self._rng.choice(replacements) + letters[1:]
            if not solutions(puzzle) and signature(puzzle) not in self._seen_signatures:
                self._seen_signatures.add(signature(puzzle))
                return puzzle

    def _draw_word(self, length: int) -> str:
        """An unused word of this length or, when those have run out, of the nearest."""
        if not self._unused_words:
            self._refill()
        word = min(self._unused_words, key=lambda word: abs(len(word) - length))
        self._unused_words.remove(word)
        self._seen_signatures.add(signature(word))
        return word

    def _refill(self) -> None:
        words = {signature(word): word for word in _word_list("puzzles")}
        if words.keys() <= self._seen_signatures:
            self._seen_signatures.clear()
        self._unused_words = [words[key] for key in words if key not in self._seen_signatures]
        self._rng.shuffle(self._unused_words)

    def _shuffles(self, word: str) -> list[str]:
        return ["".join(self._rng.sample(word, len(word))) for _ in range(8)]


def _neighbour_swaps(word: str) -> list[str]:
    """Each order with two neighbours swapped. The first letter stays, to give the word away."""
    return [word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(1, len(word) - 1)]


_PATIENCE_S = 30.0  # the next word comes after this, so that nobody spends a round on one
_FEEDBACK_S = 0.7
# The adaptive length is a staircase that settles where three words in four are solved quickly.
_QUICK_S = 12.0
_LETTERS_UP = 0.25
_LETTERS_DOWN = 0.75
_SHORTEST_WORD = 4
_LONGEST_WORD = 8
# Every fourth word is an exception: two letters longer when adapting, and solvable among the
# unsolvable ones, so that the player keeps trying.
_EXCEPTION_EVERY = 4


class Anagrams:
    """One round of the anagram game. `level` is where an earlier adaptive round left off.

    Attributes
    ----------
    level
        The length of the words. Only the adaptive condition changes it.
    shown
        The puzzles so far.
    feedback
        Empty, or one of "correct", "not a word", "too slow" and "passed".
    spent_s
        The time that has been spent on the current puzzle.
    """

    def __init__(self, rules: AnagramRules, bag: WordBag, level: float | None = None) -> None:
        self.rules = rules
        self.level = level or rules.length
        self.successes = 0
        self.failures = 0
        self.shown: list[str] = []
        self.typed = ""
        self.feedback = ""
        self.spent_s = 0.0
        self._next_puzzle_in_s: float | None = None
        self._bag = bag
        self._deal()

    @property
    def letters(self) -> str:
        return self.shown[-1]

    @property
    def is_open(self) -> bool:
        """Whether the current puzzle still takes an answer."""
        return self._next_puzzle_in_s is None

    @property
    def can_pass(self) -> bool:
        return self.is_open and self.spent_s >= self.rules.pass_after_s

    def step(self, elapsed_s: float) -> None:
        """Let time pass."""
        if self._next_puzzle_in_s is None:
            self.spent_s += elapsed_s
            if self.spent_s >= (self.rules.deadline_s or _PATIENCE_S):
                self._close("too slow")
        else:
            self._next_puzzle_in_s -= elapsed_s
            if self._next_puzzle_in_s <= 0:
                self._deal()

    def type(self, letter: str) -> None:
        """Take a letter if the puzzle has it unused. The last letter submits the answer."""
        typed = "" if self.feedback == "not a word" else self.typed
        if not self.is_open or typed.count(letter) >= self.letters.count(letter):
            return
        self.typed = typed + letter
        self.feedback = ""
        if self.typed in solutions(self.letters):
            self._close("correct")
        elif len(self.typed) == len(self.letters):
            self.feedback = "not a word"

    def erase(self) -> None:
        """Take back the last letter."""
        if self.is_open:
            self.typed = self.typed[:-1]
            self.feedback = ""

    def give_up(self) -> None:
        """Pass the puzzle, if that is allowed yet."""
        if self.can_pass:
            self._close("passed")

    def _deal(self) -> None:
        self.typed = ""
        self.feedback = ""
        self.spent_s = 0.0
        self._next_puzzle_in_s = None
        is_exception = (len(self.shown) + 1) % _EXCEPTION_EVERY == 0
        length = round(self.level)
        if self.rules.adapts and is_exception:
            length += 2
        if self.rules.is_unsolvable and not is_exception:
            self.shown.append(self._bag.unsolvable(length))
        else:
            self.shown.append(self._bag.scrambled(length, barely=self.rules.is_barely_scrambled))

    def _close(self, feedback: str) -> None:
        self.feedback = feedback
        self._next_puzzle_in_s = _FEEDBACK_S
        if feedback == "correct":
            self.successes += 1
            change = _LETTERS_UP if self.spent_s <= _QUICK_S else 0.0
        else:
            self.failures += 1
            change = -_LETTERS_DOWN
        was_exception = len(self.shown) % _EXCEPTION_EVERY == 0
        if self.rules.adapts and not was_exception:
            self.level = _clamp(self.level + change, _SHORTEST_WORD, _LONGEST_WORD)


COURT_WIDTH = 1.7  # the court is 1 high
PADDLE_X = 0.06  # from each end of the court to the paddle's face

_SUBSTEP_S = 1 / 120
_SERVE_PAUSE_S = 0.8
_STEEPEST_RAD = math.radians(50)
_OPPONENT_PACE = 0.5  # as a share of the ball's speed, so that a steep shot can beat it
_RANDOM_KEYS_SPELL_S = (0.4, 1.5)
# The adaptive speed is a staircase that settles where four balls in five are returned.
_SPEED_STEP = 1.05
_STEPS_DOWN = 4
_SLOWEST_LEVEL = 0.5
_FASTEST_LEVEL = 3.0


class Pong:
    """One round of Pong against the computer. The player's paddle is on the left.

    `level` is where an earlier adaptive round left off.

    Attributes
    ----------
    level
        A factor on the speeds. Only the adaptive condition changes it.
    successes, failures
        The balls that the player has returned and missed.
    points
        The balls that have passed the computer.
    """

    def __init__(self, rules: PongRules, rng: random.Random, level: float | None = None) -> None:
        self.rules = rules
        self.level = level or 1.0
        self.successes = 0
        self.failures = 0
        self.points = 0
        self.paddle_y = 0.5
        self.opponent_y = 0.5
        self._rng = rng
        self._time_s = 0.0
        self._delayed_directions: deque[tuple[float, int]] = deque()  # each with the time it is due
        self._direction = 0
        self._key_sign = 1  # -1 while the keys are reversed, and 0 while they are dead
        self._key_sign_until_s = 0.0
        self._serve()

    def step(self, elapsed_s: float, direction: int) -> None:
        """Let time pass while the player holds a direction: -1 for up, 1 for down, or 0."""
        self._delayed_directions.append((self._time_s + self.rules.key_delay_s, direction))
        substep_count = math.ceil(elapsed_s / _SUBSTEP_S)
        for _ in range(substep_count):
            substep_s = elapsed_s / substep_count
            self._time_s += substep_s
            self._move_paddles(substep_s)
            if self._time_s >= self._serve_at_s:
                self._move_ball(substep_s)

    def _serve(self) -> None:
        self.ball_x = 0.75 * COURT_WIDTH
        self.ball_y = 0.5
        self.heading_rad = math.pi + self._rng.uniform(-0.6, 0.6) * _STEEPEST_RAD
        self._serve_at_s = self._time_s + _SERVE_PAUSE_S

    def _effective_direction(self) -> int:
        """The player's direction, after the condition has delayed or distorted it."""
        while self._delayed_directions and self._delayed_directions[0][0] <= self._time_s:
            _, self._direction = self._delayed_directions.popleft()
        if self.rules.has_random_keys and self._time_s >= self._key_sign_until_s:
            self._key_sign = self._rng.choice((1, 1, -1, 0))
            self._key_sign_until_s = self._time_s + self._rng.uniform(*_RANDOM_KEYS_SPELL_S)
        return self._direction * self._key_sign

    def _move_paddles(self, step_s: float) -> None:
        rules = self.rules
        margin = rules.paddle_height / 2
        travel = self._effective_direction() * rules.paddle_speed * math.sqrt(self.level) * step_s
        self.paddle_y = _clamp(self.paddle_y + travel, margin, 1 - margin)

        reach = _OPPONENT_PACE * rules.ball_speed * self.level * step_s
        travel = _clamp(self.ball_y - self.opponent_y, -reach, reach)
        self.opponent_y = _clamp(self.opponent_y + travel, margin, 1 - margin)

    def _move_ball(self, step_s: float) -> None:
        radius = self.rules.ball_radius
        before_x = self.ball_x
        travel = self.rules.ball_speed * self.level * step_s
        self.ball_x += travel * math.cos(self.heading_rad)
        free_y = self.ball_y + travel * math.sin(self.heading_rad)
        self.ball_y = _clamp(free_y, radius, 1 - radius)
        if self.ball_y != free_y:  # it has met the top or the bottom
            self.heading_rad = -self.heading_rad

        player_x = PADDLE_X + radius
        opponent_x = COURT_WIDTH - PADDLE_X - radius
        if self.ball_x <= player_x < before_x:
            self._meet_player()
        elif before_x < opponent_x <= self.ball_x:
            self._meet_opponent()
        elif not -radius < self.ball_x < COURT_WIDTH + radius:
            self._serve()

    def _meet_player(self) -> None:
        angle_rad = self._rebound_rad(self.paddle_y)
        if angle_rad is None:
            self.failures += 1
            steps = -_STEPS_DOWN
        else:
            self.successes += 1
            self.heading_rad = angle_rad
            steps = 1
        if self.rules.adapts:
            self.level = _clamp(self.level * _SPEED_STEP**steps, _SLOWEST_LEVEL, _FASTEST_LEVEL)

    def _meet_opponent(self) -> None:
        angle_rad = self._rebound_rad(self.opponent_y)
        if angle_rad is None:
            self.points += 1
        else:
            self.heading_rad = math.pi - angle_rad

    def _rebound_rad(self, paddle_y: float) -> float | None:
        """The angle off a paddle, which is steeper towards its ends, or None if it misses."""
        offset = (self.ball_y - paddle_y) / (self.rules.paddle_height / 2 + self.rules.ball_radius)
        if abs(offset) > 1:
            return None
        # The scatter keeps a still paddle from returning a level ball for ever.
        return (0.75 * offset + self._rng.uniform(-0.25, 0.25)) * _STEEPEST_RAD


def _clamp(value: float, lowest: float, highest: float) -> float:
    return min(max(value, lowest), highest)
