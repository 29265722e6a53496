"""The anagram game."""

from affect_teleop.study.games.conditions import AnagramRules
from affect_teleop.study.games.words import LENGTHS, WordBag, solutions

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
