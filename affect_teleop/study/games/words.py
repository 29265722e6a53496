"""Puzzles without repeats, and the judgement of answers."""

import gzip
import random
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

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
