"""A whole calibration: the sitting, then the person's model."""

import sys
from contextlib import closing, suppress
from multiprocessing.pool import ThreadPool

from affect_teleop.study.folder import StudyFolder, check_spelling
from affect_teleop.study.labelling import labelled_people
from affect_teleop.study.monitor import Monitor, Sensors, SignalWriter
from affect_teleop.study.procedure import Procedure
from affect_teleop.study.protocol import Protocol
from affect_teleop.study.screens import Notice, Waiting
from affect_teleop.study.session import Journal, open_journal
from affect_teleop.study.stage import Pace, Stage, WindowClosedError
from affect_teleop.study.verdict import Verdict, train_and_judge
from affect_teleop.ui.window import Window


def calibrate(
    study: StudyFolder,
    person: str,
    protocol: Protocol,
    source: Sensors,
    pace: Pace,
    *,
    may_resume: bool = True,
) -> Verdict | None:
    """None if the window was closed before the end."""
    # Replayed signals do not come from the person who rates, however real they are.
    is_synthetic = source.is_synthetic or not source.is_live
    check_spelling(person, labelled_people(study))
    with closing(Window("affect_teleop: calibration")) as window:
        study.prepare(is_synthetic=is_synthetic)
        with study.claimed(person):
            journal = open_journal(study, person, protocol, source.label, may_resume=may_resume)
            heading = f"Calibration  ·  {person}  ·  day {journal.sitting.day}"
            stage = Stage(window, pace, heading, is_synthetic=is_synthetic)
            try:
                _record(stage, journal, source)
                verdict = _train(stage, journal)
            except WindowClosedError:
                return None
        with suppress(WindowClosedError):
            stage.show(Notice(verdict.headline, verdict.paragraphs, "finish"))
        return verdict


def _record(stage: Stage, journal: Journal, source: Sensors) -> None:
    sitting = journal.sitting
    if not (sitting.remaining or sitting.unasked):
        return
    print(
        f"{'resuming' if sitting.baseline_s else 'starting'} day {sitting.day} of "
        f"{sitting.person} in {journal.recording}: {len(sitting.played)} of {len(sitting.plan)} "
        "rounds are played",
        file=sys.stderr,
    )
    with closing(SignalWriter(journal.recording)) as writer:
        stage.monitor = Monitor(source, writer, journal.clock_s())
        Procedure(stage, journal, stage.monitor).run()
    stage.monitor, stage.progress = None, ""


def _train(stage: Stage, journal: Journal) -> Verdict:
    # This pool's thread does not keep the process alive once the window is closed.
    with ThreadPool(1) as pool:
        work = pool.apply_async(train_and_judge, (journal.study, journal.sitting.person))
        words = "Thank you, that was the last round. This takes a moment."
        stage.show(Waiting("Training your model", words, work))
    verdict = work.get()
    journal.finish()
    return verdict
