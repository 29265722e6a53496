"""Takes a person through a calibration: sensor check, rest, games, ratings and training.

The method is that of Rani and Sarkar, "Operator Engagement Detection for Robot Behavior
Adaptation". The games' conditions only spread the ratings out: a model learns from what the person
reports, and never from the state that a condition aims at.
"""

import random
import sys
from contextlib import closing, suppress
from multiprocessing.pool import ThreadPool

from affect_teleop.study.folder import StudyFolder, check_spelling
from affect_teleop.study.games import CONDITIONS, AnagramRules, Anagrams, Pong, WordBag
from affect_teleop.study.labelling import open_labels
from affect_teleop.study.protocol import CalibrationProtocol, PlannedEpoch, length_minutes
from affect_teleop.study.screens import (
    AnagramScreen,
    BaselineScreen,
    FrameClock,
    NoticeScreen,
    PongScreen,
    QuestionScreen,
    ScreenLoop,
    SensorCheckScreen,
    WaitingScreen,
    WindowClosedError,
)
from affect_teleop.study.session import (
    CalibrationSource,
    PlayedEpoch,
    SensorRecorder,
    SessionAnswer,
    SessionStore,
    open_session,
)
from affect_teleop.study.verdict import Verdict, train_and_test
from affect_teleop.ui.window import Window


def calibrate(
    study: StudyFolder,
    person: str,
    protocol: CalibrationProtocol,
    source: CalibrationSource,
    clock: FrameClock,
    *,
    may_resume: bool = True,
) -> Verdict | None:
    """Run a session in a window, and then train the person's model.

    An unfinished session goes on where it stopped, unless `may_resume` is false. The result is None
    if the window was closed before the end.
    """
    # Replayed signals do not come from the person who rates, however real they are.
    is_synthetic = source.is_synthetic or not source.is_live
    check_spelling(person, open_labels(study).people())
    with closing(Window("affect_teleop: calibration")) as window:
        study.prepare(is_synthetic=is_synthetic)
        with study.claimed(person):
            store = open_session(study, person, protocol, source.label, may_resume=may_resume)
            heading = f"Calibration  ·  {person}  ·  day {store.journal.day}"
            loop = ScreenLoop(window, clock, heading, is_synthetic=is_synthetic)
            try:
                if not store.journal.is_fully_rated:
                    _record(loop, store, source)
                verdict = _train(loop, store)
            except WindowClosedError:
                return None
        with suppress(WindowClosedError):
            loop.show(NoticeScreen(verdict.headline, verdict.paragraphs, "finish"))
        return verdict


def _record(loop: ScreenLoop, store: SessionStore, source: CalibrationSource) -> None:
    session = store.journal
    print(
        f"{'resuming' if session.baseline_s else 'starting'} day {session.day} of "
        f"{session.person} in {store.recording}: {len(session.played)} of {len(session.plan)} "
        "rounds are played",
        file=sys.stderr,
    )
    with closing(SensorRecorder(source, store.recording, store.resume_at_s())) as sensors:
        loop.sensors = sensors
        _Procedure(loop, store, sensors).run()
    loop.sensors = None
    loop.progress = ""


def _train(loop: ScreenLoop, store: SessionStore) -> Verdict:
    # Unlike an executor's, this pool's thread lets the process end if the window is closed.
    with ThreadPool(1) as pool:
        work = pool.apply_async(train_and_test, (store.study, store.journal.person))
        text = "Thank you, that was the last round. This takes a moment."
        loop.show(WaitingScreen("Training your model", text, work))
    verdict = work.get()
    store.journal.is_finished = True
    store.save()
    return verdict


class _Procedure:
    """The screens of a session in their order, from wherever its journal stands."""

    def __init__(self, loop: ScreenLoop, store: SessionStore, sensors: SensorRecorder) -> None:
        self._loop = loop
        self._store = store
        self._sensors = sensors
        self._session = session = store.journal
        seed = f"{session.seed} {session.person} {session.day} {len(session.played)}"
        self._rng = random.Random(seed)
        seen_puzzles = [puzzle for epoch in store.history() for puzzle in epoch.puzzles]
        self._words = WordBag(self._rng, seen_puzzles)

    def run(self) -> None:
        self._welcome()
        self._ask_open_questions()  # those that a crash interrupted, while the round is remembered
        if self._session.remaining:
            self._check_sensors()
        while self._session.baseline_s is None:
            self._take_baseline()
        while self._session.remaining:
            if self._sensors.has_gone_bad:
                self._check_sensors("The signals have become too poor.")
            self._play(self._session.remaining[0])
            self._ask_open_questions()

    def _welcome(self) -> None:
        session = self._session
        if session.baseline_s is None:
            title = "Welcome"
            minutes = length_minutes(session.rest_s, session.remaining, len(session.questions))
            paragraphs = [
                "You are about to teach the system what engagement looks like in your body. You "
                f"rest, and then play {len(session.plan)} rounds of games. After each round you "
                f"say how it felt. It all takes about {minutes} min.",
                "Do your best in every round, though some are easy and some very hard. Answer as "
                "you really felt. You may skip any question.",
            ]
        else:
            title = "Welcome back"
            minutes = length_minutes(0, session.remaining, len(session.questions))
            paragraphs = [
                f"Your answers are safe. You have played {len(session.played)} of "
                f"{len(session.plan)} rounds, and the rest take about {minutes} min."
            ]
        paragraphs.append("Close the window whenever you like: everything is saved as you go.")
        self._loop.show(NoticeScreen(title, paragraphs))

    def _check_sensors(self, reason: str = "") -> None:
        self._loop.show(SensorCheckScreen(self._sensors, reason))

    def _take_baseline(self) -> None:
        rest_s = self._session.rest_s
        length = f"{rest_s:.0f} s" if rest_s % 60 else f"{rest_s / 60:.0f} min"
        text = f"Sit comfortably and keep still for {length}. There is nothing to do."
        self._loop.show(NoticeScreen("First, a rest", [text], "start"))
        start_s = self._sensors.time_s
        screen = self._loop.show(BaselineScreen(self._sensors, rest_s))
        span_s = self._sensors.span_since(start_s)
        if span_s and screen.has_enough_signal:
            self._session.baseline_s = span_s
            self._store.save()
        else:
            self._check_sensors(
                "The signals were too poor during the rest, so it will be taken again."
            )

    def _play(self, planned: PlannedEpoch) -> None:
        session = self._session
        self._loop.progress = f"Round {len(session.played) + 1} of {len(session.plan)}"
        screen = self._game_screen(planned)
        self._loop.show(NoticeScreen(screen.title, [screen.instructions], "start"))
        start_s = self._sensors.time_s
        game = self._loop.show(screen).game
        span_s = self._sensors.span_since(start_s)
        if span_s is None:
            self._check_sensors("The sensors fell silent, so this round will be played again.")
            return
        epoch = PlayedEpoch(
            condition=planned.condition,
            start_s=span_s[0],
            end_s=span_s[1],
            successes=game.successes,
            failures=game.failures,
            level=game.level,
            puzzles=game.shown if isinstance(game, Anagrams) else [],
        )
        session.played.append(epoch)
        self._store.save()

    def _game_screen(self, planned: PlannedEpoch) -> AnagramScreen | PongScreen:
        rules = CONDITIONS[planned.condition]
        last_levels = {epoch.condition: epoch.level for epoch in self._store.history()}
        level = last_levels.get(planned.condition) if rules.adapts else None
        if isinstance(rules, AnagramRules):
            anagrams = Anagrams(rules, self._words, level)
            return AnagramScreen(anagrams, self._sensors, planned.duration_s)
        pong = Pong(rules, self._rng, level)
        return PongScreen(pong, self._sensors, planned.duration_s, self._loop.navigation)

    def _ask_open_questions(self) -> None:
        questions = self._session.questions
        for question in self._session.unanswered:
            asked_s = self._sensors.time_s
            screen = QuestionScreen(question, questions.index(question) + 1, len(questions))
            self._loop.show(screen)
            answer = SessionAnswer(question, screen.value, asked_s, self._sensors.time_s)
            self._session.played[-1].replies.append(answer)
            self._store.save()
