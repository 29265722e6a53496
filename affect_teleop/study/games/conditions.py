"""The conditions of Rani and Sarkar's games. They publish no figures, so these are ours."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AnagramRules:
    aim: str  # the state that it is meant to bring about
    length: float  # of the words, in letters
    adapts: bool = False
    is_barely_scrambled: bool = False
    is_unsolvable: bool = False
    deadline_s: float | None = None
    pass_after_s: float = 3.0


@dataclass(frozen=True)
class PongRules:
    """Lengths are in heights of the court."""

    aim: str
    ball_speed: float = 0.95  # per second
    ball_radius: float = 0.016
    paddle_speed: float = 1.5
    paddle_height: float = 0.17
    adapts: bool = False
    key_delay_s: float = 0.0
    has_random_keys: bool = False


Rules = AnagramRules | PongRules

CONDITIONS: dict[str, Rules] = {
    "anagrams-trivial": AnagramRules("boredom", length=4, is_barely_scrambled=True),
    "anagrams-balanced": AnagramRules("engagement", length=5, adapts=True),
    "anagrams-timed": AnagramRules("anxiety", length=5, deadline_s=8.0),
    "anagrams-unsolvable": AnagramRules("frustration", 6, is_unsolvable=True, pass_after_s=12.0),
    "pong-slow": PongRules("boredom", 0.3, ball_radius=0.04, paddle_speed=0.6, paddle_height=0.5),
    "pong-balanced": PongRules("engagement", ball_radius=0.012, paddle_height=0.15, adapts=True),
    "pong-frantic": PongRules("anxiety", ball_speed=2.3, paddle_speed=2.0),
    "pong-sluggish": PongRules("frustration", paddle_speed=0.5, key_delay_s=0.45),
    "pong-twitchy": PongRules("frustration", paddle_speed=6.5),
    "pong-random": PongRules("frustration", has_random_keys=True),
}
