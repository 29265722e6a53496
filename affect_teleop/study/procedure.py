"""What a person goes through in a sitting, from wherever its journal stands."""

import random

from affect_teleop.study.game_screens import AnagramScreen, PongScreen
from affect_teleop.study.games.anagrams import Anagrams, WordBag
from affect_teleop.study.games.conditions import CONDITIONS, AnagramRules
from affect_teleop.study.games.pong import Pong
from affect_teleop.study.monitor import Monitor
from affect_teleop.study.protocol import PlannedEpoch, minutes
from affect_teleop.study.screens import Baseline, Notice, Question, SensorCheck
from affect_teleop.study.session import Journal, PlayedEpoch, Reply
from affect_teleop.study.stage import Stage


class Procedure:
    def __init__(self, stage: Stage, journal: Journal, monitor: Monitor) -> None:
        self._stage, self._journal, self._monitor = stage, journal, monitor
        self._sitting = sitting = journal.sitting
        self._rng = random.Random(
            f"{sitting.seed} {sitting.person} {sitting.day} {len(sitting.played)}"
        )
        seen = [puzzle for epoch in journal.history() for puzzle in epoch.puzzles]
        self._bag = WordBag(self._rng, seen)

    def run(self) -> None:
        self._welcome()
        self._ask()  # what a crash interrupted, while it is still remembered
        if self._sitting.remaining:
            self._stage.show(SensorCheck(self._monitor))
        while self._sitting.baseline_s is None:
            self._rest()
        while self._sitting.remaining:
            if self._monitor.has_gone_bad:
                self._stage.show(SensorCheck(self._monitor, "The signals have become too poor."))
            self._play(self._sitting.remaining[0])
            self._ask()

    def _welcome(self) -> None:
        sitting = self._sitting
        is_new = sitting.baseline_s is None
        length = minutes(sitting.rest_s * is_new, sitting.remaining, len(sitting.questions))
        if is_new:
            paragraphs = [
                "You are about to teach the system what engagement looks like in your body. You "
                f"rest, and then play {len(sitting.plan)} rounds of games. After each round you "
                f"say how it felt. It all takes about {length} min.",
                "Do your best in every round, though some are easy and some very hard. Answer as "
                "you really felt. You may skip any question.",
            ]
        else:
            paragraphs = [
                f"Your answers are safe. You have played {len(sitting.played)} of "
                f"{len(sitting.plan)} rounds, and the rest take about {length} min."
            ]
        paragraphs.append("Close the window whenever you like: everything is saved as you go.")
        self._stage.show(Notice("Welcome" if is_new else "Welcome back", paragraphs))

    def _rest(self) -> None:
        rest_s = self._sitting.rest_s
        length = f"{rest_s:.0f} s" if rest_s % 60 else f"{rest_s / 60:.0f} min"
        words = f"Sit comfortably and keep still for {length}. There is nothing to do."
        self._stage.show(Notice("First, a rest", [words], "start"))
        start_s = self._monitor.time_s
        baseline = self._stage.show(Baseline(self._monitor, rest_s))
        if baseline.is_usable and (span_s := self._monitor.span_since(start_s)):
            self._journal.add_baseline(*span_s)
        else:
            complaint = "The signals were too poor during the rest, so it will be taken again."
            self._stage.show(SensorCheck(self._monitor, complaint))

    def _play(self, planned: PlannedEpoch) -> None:
        sitting, monitor = self._sitting, self._monitor
        self._stage.progress = f"Round {len(sitting.played) + 1} of {len(sitting.plan)}"
        screen = self._game_screen(planned)
        self._stage.show(Notice(screen.title, [screen.instructions], "start"))
        start_s = monitor.time_s
        game = self._stage.show(screen).game
        if (span_s := monitor.span_since(start_s)) is None:
            complaint = "The sensors fell silent, so this round will be played again."
            self._stage.show(SensorCheck(monitor, complaint))
            return
        puzzles = game.shown if isinstance(game, Anagrams) else []
        self._journal.add_epoch(
            PlayedEpoch(
                planned.condition,
                span_s[0],
                span_s[1],
                game.successes,
                game.failures,
                game.level,
                puzzles,
            )
        )

    def _game_screen(self, planned: PlannedEpoch) -> AnagramScreen | PongScreen:
        rules, monitor, duration_s = (
            CONDITIONS[planned.condition],
            self._monitor,
            planned.duration_s,
        )
        levels = {epoch.condition: epoch.level for epoch in self._journal.history()}
        level = levels.get(planned.condition) if rules.adapts else None
        if isinstance(rules, AnagramRules):
            return AnagramScreen(Anagrams(rules, self._bag, level), monitor, duration_s)
        game = Pong(rules, self._rng, level)
        return PongScreen(game, monitor, duration_s, self._stage.navigation)

    def _ask(self) -> None:
        questions = self._sitting.questions
        for question in self._sitting.unasked:
            asked_s = self._monitor.time_s
            screen = Question(question, questions.index(question) + 1, len(questions))
            value = self._stage.show(screen).value
            self._journal.add_reply(Reply(question, value, asked_s, self._monitor.time_s))
