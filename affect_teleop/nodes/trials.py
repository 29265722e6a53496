"""Runs a drive's trials, markers and rating prompts."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from std_msgs.msg import Bool, Empty

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.drives.trial_plan import TrialSettings, load_plan
from affect_teleop.drives.trial_store import Moment, TrialStore
from affect_teleop.drives.trials import Start, TrialRunner, earlier_drives, find_start, just_rated
from affect_teleop.nodes.base import EVENTS, KEPT, LATEST, NEWEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.status import RatingAnswer, SourceStatus, TrialCommand, TrialStatus

_STEP_S = 0.1


class TrialsNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("trials")
        settings = self.declare_settings(TrialSettings())
        drive = DriveFolder(Path(settings.record))
        self._person = drive.manifest.person
        self._claims = ExitStack()
        self._claims.enter_context(drive.in_use())
        plan, earlier = load_plan(settings), earlier_drives(drive, settings.study)
        start = Start(settings.first_trial) if settings.first_trial else find_start(earlier, plan)
        rated = just_rated(earlier, time.time())
        self._keepers = [TrialStore(drive, settings.study)]
        if rated:
            self._keepers.append(TrialStore(rated, settings.study, has_ended=True))
        prompts = self._keepers[-1].journal.prompts if rated else []
        self._conductor = TrialRunner(self._keepers[0].journal, settings, plan, start, prompts)
        self._signal_s: float | None = None
        self._status = self._conductor.status(self._person, self._now())

        self._send_status = self.status_publisher(TrialStatus)
        self._hold = self.create_publisher(Bool, "hold", NEWEST)
        self._adapt = self.create_publisher(Bool, "adapt", KEPT)
        self._reset = self.create_publisher(Empty, "simulator/reset", EVENTS)
        self.subscribe_status(SourceStatus, self._source_callback, LATEST)
        self.subscribe_status(TrialCommand, self._command_callback, EVENTS)
        self.subscribe_status(RatingAnswer, self._answer_callback, EVENTS)
        self._send_adapt()
        self.every(_STEP_S, self._step)

    def close(self) -> None:
        for keeper in self._keepers:
            if keeper.save() and not keeper.is_saved:
                self.get_logger().error(f"not saved, so copy this from here: {keeper.journal}")
        self._claims.close()

    def _now(self) -> Moment:
        return Moment(time.time(), time.monotonic(), self._signal_s)

    def _source_callback(self, status: SourceStatus) -> None:
        self._signal_s = status.until_s
        self._conductor.is_resting = bool(status.prompt)
        self._conductor.rest_end_s = status.baseline_s[1] if status.baseline_s else 0.0

    def _command_callback(self, command: TrialCommand) -> None:
        self._conductor.command(command, self._now())
        self._step()

    def _answer_callback(self, answer: RatingAnswer) -> None:
        self._conductor.answer(answer, self._now())
        self._step()

    def _send_adapt(self) -> None:
        if (adapt := self._conductor.adapt) is not None:
            self._adapt.publish(Bool(data=adapt))

    def _step(self) -> None:
        now = self._now()
        self._conductor.step(now)
        before, status = self._status, self._conductor.status(self._person, now)
        self._status = status
        if status.questions or before.questions:
            self._hold.publish(Bool(data=bool(status.questions)))
        if status.trial != before.trial:
            self._send_adapt()
            self._reset.publish(Empty())
        # First the disk, since the console takes a question down once it has this status.
        if fault := max(keeper.save() for keeper in self._keepers):
            self.get_logger().error(fault, throttle_duration_sec=30)
        self._send_status(replace(status, note=fault or status.note))


def main() -> None:
    run_node(TrialsNode)


if __name__ == "__main__":
    main()
