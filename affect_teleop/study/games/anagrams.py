"""The anagram game.

Puzzles without repeats, and the judgement of answers.
"""

import gzip
import random
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from affect_teleop.study.games.conditions import AnagramRules

LENGTHS = range(3, 9)
_LETTER_KINDS = ("aeiou", "bcdfghlmnprstvw")


@cache
def _read(name: str) -> tuple[str, ...]:
    packed = (files(__package__) / "wordlists" / f"{name}.txt.gz").read_bytes()
    return tuple(gzip.decompress(packed).decode().split())


def signature(letters: str) -> str:
    """What all anagrams of each other share."""
    return "".join(sorted(letters))


@cache
def _solutions() -> dict[str, list[str]]:
    by_signature: dict[str, list[str]] = {}
    for word in _read("dictionary"):
        by_signature.setdefault(signature(word), []).append(word)
    return by_signature


def solutions(letters: str) -> list[str]:
    """Every word that these letters spell."""
    return _solutions().get(signature(letters), [])


class WordBag:
    """Deals each set of letters once, and none that the person has seen on an earlier day."""

    def __init__(self, rng: random.Random, seen: Iterable[str] = ()) -> None:
        self._rng = rng
        self._seen = {signature(letters) for letters in seen}
        self._left: list[str] = []

    def scrambled(self, length: int, *, barely: bool = False) -> str:
        """Letters that spell a word, in an order that does not."""
        while True:
            word = self._draw(length)
            orders = _neighbour_swaps(word) if barely else self._shuffles(word)
            if orders := [order for order in orders if order not in solutions(word)]:
                return self._rng.choice(orders)

    def unsolvable(self, length: int) -> str:
        """A word with one letter changed, so that it looks as promising as any other."""
        while True:
            letters = list(self._shuffles(self._draw(length))[0])
            kind = next((kind for kind in _LETTER_KINDS if letters[0] in kind), _LETTER_KINDS[1])
            changed = "".join([self._rng.choice(kind), *letters[1:]])
            if not solutions(changed) and signature(changed) not in self._seen:
                self._seen.add(signature(changed))
                return changed

    def _draw(self, length: int) -> str:
        """Of that length or, when those have run out, of the nearest."""
        if not self._left:
            words = {signature(word): word for word in _read("puzzles")}
            if words.keys() <= self._seen:
                self._seen.clear()
            self._left = [word for key, word in words.items() if key not in self._seen]
            self._rng.shuffle(self._left)
        word = min(self._left, key=lambda word: abs(len(word) - length))
        self._left.remove(word)
        self._seen.add(signature(word))
        return word

    def _shuffles(self, word: str) -> list[str]:
        return ["".join(self._rng.sample(word, len(word))) for _ in range(8)]


def _neighbour_swaps(word: str) -> list[str]:
    """The first letter stays, which gives the word away."""
    return [word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(1, len(word) - 1)]


_PATIENCE_S = 30.0  # then the next word comes, so that nobody spends an epoch on one
_QUICK_S = 12.0
_LEVEL_UP, _LEVEL_DOWN = 0.25, 0.75  # a staircase that settles at three quick solutions in four
_CHANGE_EVERY = 4  # this word is a hard one when adapting, and a solvable one among unsolvables
_FEEDBACK_S = 0.7


class Anagrams:
    def __init__(self, rules: AnagramRules, bag: WordBag, level: float | None = None) -> None:
        self.rules = rules
        self.level = level or rules.length  # word length; only the adaptive condition changes it
        self.successes = self.failures = 0
        self.shown: list[str] = []
        self.typed = self.feedback = ""
        self.spent_s = 0.0
        self._bag = bag
        self._next_in_s: float | None = None
        self._deal()

    @property
    def letters(self) -> str:
        return self.shown[-1]

    @property
    def is_open(self) -> bool:
        """Whether the puzzle on show still takes an answer."""
        return self._next_in_s is None

    @property
    def can_pass(self) -> bool:
        return self.is_open and self.spent_s >= self.rules.pass_after_s

    def step(self, elapsed_s: float) -> None:
        if self._next_in_s is None:
            self.spent_s += elapsed_s
            if self.spent_s >= (self.rules.deadline_s or _PATIENCE_S):
                self._close("too slow")
        else:
            self._next_in_s -= elapsed_s
            if self._next_in_s <= 0:
                self._deal()

    def type(self, letter: str) -> None:
        """Takes only letters that are still unused. The last one submits the answer."""
        is_wrong = self.feedback == "not a word"
        typed = "" if is_wrong else self.typed
        if not self.is_open or typed.count(letter) >= self.letters.count(letter):
            return
        self.typed, self.feedback = typed + letter, ""
        if self.typed in solutions(self.letters):
            self._close("correct")
        elif len(self.typed) == len(self.letters):
            self.feedback = "not a word"

    def erase(self) -> None:
        if self.is_open:
            self.typed, self.feedback = self.typed[:-1], ""

    def give_up(self) -> None:
        if self.can_pass:
            self._close("passed")

    def _close(self, feedback: str) -> None:
        self.feedback, self._next_in_s = feedback, _FEEDBACK_S
        is_solved = feedback == "correct"
        self.successes += is_solved
        self.failures += not is_solved
        if self.rules.adapts and not self._is_change():
            change = _LEVEL_UP * (self.spent_s <= _QUICK_S) if is_solved else -_LEVEL_DOWN
            self.level = min(max(self.level + change, LENGTHS[1]), LENGTHS[-1])

    def _is_change(self) -> bool:
        return len(self.shown) % _CHANGE_EVERY == 0

    def _deal(self) -> None:
        self.typed = self.feedback = ""
        self.spent_s = 0.0
        self._next_in_s = None
        self.shown.append("")
        length = round(self.level) + 2 * (self.rules.adapts and self._is_change())
        if self.rules.is_unsolvable and not self._is_change():
            self.shown[-1] = self._bag.unsolvable(length)
        else:
            self.shown[-1] = self._bag.scrambled(length, barely=self.rules.is_barely_scrambled)
