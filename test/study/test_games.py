import random
from collections import Counter

import pytest

from affect_teleop.study.games import CONDITIONS, Anagrams, Pong, WordBag, signature, solutions


def anagrams(name, seed=0):
    return Anagrams(CONDITIONS[f"anagrams-{name}"], WordBag(random.Random(seed)))


def answer(game, word):
    for letter in word:
        game.type(letter)


def play_anagrams(game, words, longest_solved=8):
    for _ in range(words):
        game.step(2)
        if solutions(game.letters) and len(game.letters) <= longest_solved:
            answer(game, solutions(game.letters)[0])
        else:
            game.step(30)
        game.step(1)


def test_any_word_of_the_letters_is_accepted():
    assert {"listen", "silent", "enlist", "tinsel"} <= set(solutions("nsilet"))
    game = anagrams("balanced")
    while len(solutions(game.letters)) < 3:
        play_anagrams(game, 1)
    answer(game, solutions(game.letters)[-1])
    assert game.feedback == "correct"


def test_a_wrong_answer_can_be_typed_again():
    game = anagrams("balanced")
    answer(game, f"7é {game.letters}")
    assert (game.typed, game.feedback) == (game.letters, "not a word")
    answer(game, solutions(game.letters)[0])
    assert (game.successes, game.failures) == (1, 0)


def test_trivial_words_are_one_swap_from_their_answer():
    game = anagrams("trivial")
    play_anagrams(game, 50)
    for letters in game.shown:
        assert 2 in [sum(map(str.__ne__, letters, word)) for word in solutions(letters)]
        assert letters not in solutions(letters)


def test_unsolvable_words_are_so_but_for_a_lure():
    game = anagrams("unsolvable")
    play_anagrams(game, 99)
    assert [bool(solutions(letters)) for letters in game.shown] == [False, False, False, True] * 25


def test_an_unsolvable_word_cannot_be_passed_at_once():
    game = anagrams("unsolvable")
    for spent_s, failures in ((5, 0), (8, 1)):
        game.step(spent_s)
        game.give_up()
        assert game.failures == failures


def test_a_timed_word_is_lost_at_its_deadline():
    game = anagrams("timed")
    game.step(7.9)
    assert game.is_open
    game.step(0.2)
    answer(game, solutions(game.letters)[0])
    assert (game.feedback, game.successes) == ("too slow", 0)


@pytest.mark.parametrize("skill", [4, 6, 8])
def test_balanced_words_settle_at_the_players_skill(skill):
    game = anagrams("balanced")
    play_anagrams(game, 80, longest_solved=skill)
    assert Counter(map(len, game.shown[40:])).most_common(1)[0][0] == skill


def test_three_hours_bring_no_word_twice():
    """A quick player takes five seconds a word, and comes on three days."""
    seen = []
    for day in range(3):
        bag = WordBag(random.Random(day), seen)
        seen += [bag.scrambled(4 + number % 3) for number in range(3600 // 5)]
    assert len(set(map(signature, seen))) == len(seen) == 2160


def play_pong(name, duration_s, reaction_s=0.2):
    """A player who steers towards where the ball was a moment ago."""
    game, seen_y = Pong(CONDITIONS[f"pong-{name}"], random.Random(0)), []
    for _ in range(duration_s * 30):
        seen_y.append(game.ball_y)
        offset = seen_y[max(0, len(seen_y) - 1 - round(reaction_s * 30))] - game.paddle_y
        game.step(1 / 30, 0 if abs(offset) < 0.03 else 1 if offset > 0 else -1)
        assert 0 < game.ball_y < 1
    return game


def returned(game):
    return game.successes / (game.successes + game.failures)


def test_slow_pong_is_hardly_losable_and_the_unfair_ones_are_hard():
    assert returned(play_pong("slow", 200)) == 1
    for name in ("frantic", "sluggish", "random"):
        assert returned(play_pong(name, 200)) < 0.8, name


def test_balanced_pong_gives_players_of_any_skill_the_same_success():
    slow, quick = (play_pong("balanced", 600, reaction_s) for reaction_s in (0.35, 0.15))
    assert quick.level > 1.3 * slow.level
    assert returned(slow) == pytest.approx(0.8, abs=0.06)
    assert returned(quick) == pytest.approx(0.8, abs=0.06)


def paddle_moves(name, steps):
    game, moves = Pong(CONDITIONS[f"pong-{name}"], random.Random(0)), []
    for _ in range(steps):
        game.paddle_y = 0.5
        game.step(0.05, 1)
        moves.append(round(game.paddle_y - 0.5, 3))
    return moves


def test_unfair_keys_are_late_jumpy_or_random():
    usual = paddle_moves("balanced", 1)[0]
    assert paddle_moves("sluggish", 12)[:8] == [0] * 8
    assert 0 < paddle_moves("sluggish", 12)[-1] < usual / 2
    assert paddle_moves("twitchy", 1)[0] > 4 * usual
    assert {usual, 0, -usual} <= set(paddle_moves("random", 400))
