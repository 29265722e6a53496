"""The trials node: it runs the trials, markers and rating prompts of a recorded drive.

Commands come from the topic `trial/command` or from the services `trial/start`, `trial/end`,
`trial/marker` and `trial/rate`. The node needs a drive's folder, so the launcher starts it
together with the recorder.
"""

import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from std_msgs.msg import Bool, Empty

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.drives.trial_plan import TrialSettings, load_plan
from affect_teleop.drives.trial_store import Moment, TrialPrompt, TrialStore
from affect_teleop.drives.trials import (
    ACTIONS,
    PlanPosition,
    TrialRunner,
    drive_with_open_prompt,
    earlier_drives,
    find_position,
)
from affect_teleop.errors import require
from affect_teleop.nodes.base import EVENTS, KEPT, LATEST, NEWEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.status import RatingAnswer, SourceStatus, TrialCommand, TrialReply, TrialStatus

_STEP_S = 0.1


class TrialsNode(BaseNode):
    """Connects a `TrialRunner` to the topics and services, and keeps its journal on disk."""

    def __init__(self) -> None:
        super().__init__("trials")
        settings = self.declare_settings(TrialSettings())
        require(
            bool(settings.record),
            "trials belong to a recorded drive: launch with record:=DIR or study:=DIR",
        )
        drive = DriveFolder(Path(settings.record))
        self._person = drive.manifest.person
        self._locks = ExitStack()
        self._locks.enter_context(drive.in_use())
        self._stores = [TrialStore(drive, settings.study)]
        self._runner = self._resume(settings, drive)
        self._signal_s: float | None = None
        self._disk_fault = ""
        self._status = self._runner.status(self._person, self._now())

        self._publish_status = self.status_publisher(TrialStatus)
        self._publish_reply = self.status_publisher(TrialReply, EVENTS)
        self._hold_publisher = self.create_publisher(Bool, "hold", NEWEST)
        self._adapt_publisher = self.create_publisher(Bool, "adapt", KEPT)
        self._reset_publisher = self.create_publisher(Empty, "simulator/reset", EVENTS)
        self.subscribe_status(SourceStatus, self._source_callback, LATEST)
        self.subscribe_status(TrialCommand, self._command_callback, EVENTS)
        self.subscribe_status(RatingAnswer, self._answer_callback, EVENTS)
        for action in ACTIONS:
            self.serve(f"trial/{action}", partial(self._service_callback, action))
        self._publish_adapt()
        self.every(_STEP_S, self._step)

    def close(self) -> None:
        for store in self._stores:
            if store.try_to_save() and not store.is_journal_saved:
                self.get_logger().error(f"not saved, so copy this from here: {store.journal}")
        self._locks.close()

    def _resume(self, settings: TrialSettings, drive: DriveFolder) -> TrialRunner:
        """A runner that goes on where this drive, or the person's earlier drives, stopped."""
        plan = load_plan(settings)
        earlier = earlier_drives(drive, settings.study)
        if settings.first_trial:
            position = PlanPosition(settings.first_trial)
        else:
            position = find_position(earlier, plan)
        earlier_prompts: list[TrialPrompt] = []
        if interrupted := drive_with_open_prompt(earlier, time.time()):
            # The missing answers are saved in the drive that they rate.
            store = TrialStore(interrupted, settings.study, has_ended=True)
            self._stores.append(store)
            earlier_prompts = store.journal.prompts
        return TrialRunner(self._stores[0].journal, settings, plan, position, earlier_prompts)

    def _now(self) -> Moment:
        return Moment(time.time(), time.monotonic(), self._signal_s)

    def _source_callback(self, status: SourceStatus) -> None:
        self._signal_s = status.until_s
        self._runner.is_resting = bool(status.prompt)
        self._runner.rest_end_s = status.baseline_s[1] if status.baseline_s else 0.0

    def _command_callback(self, command: TrialCommand) -> None:
        self._carry_out(command)

    def _service_callback(self, action: str) -> str:
        reply = self._carry_out(TrialCommand(action))
        require(reply.success, reply.message)
        return reply.message

    def _carry_out(self, command: TrialCommand) -> TrialReply:
        reply = self._runner.command(command, self._now())
        self._step()
        if self._disk_fault:
            reply = replace(reply, message=f"{reply.message}; {self._disk_fault}")
        # A bag holds no service calls, so this is what puts them into the drive's record.
        self._publish_reply(reply)
        return reply

    def _answer_callback(self, answer: RatingAnswer) -> None:
        self._runner.answer(answer, self._now())
        self._step()

    def _step(self) -> None:
        now = self._now()
        self._runner.step(now)
        before = self._status
        self._status = status = self._runner.status(self._person, now)
        if status.questions or before.questions:
            self._hold_publisher.publish(Bool(data=bool(status.questions)))
        if status.trial != before.trial:
            self._publish_adapt()
            self._reset_publisher.publish(Empty())
        # An answer is saved first, since the console takes its question down on this status.
        self._save()
        self._publish_status(replace(status, note=self._disk_fault or status.note))

    def _save(self) -> None:
        faults = [store.try_to_save() for store in self._stores]
        self._disk_fault = next(filter(None, faults), "")
        if self._disk_fault:
            self.get_logger().error(self._disk_fault, throttle_duration_sec=30)

    def _publish_adapt(self) -> None:
        if (adapt := self._runner.adapt) is not None:
            self._adapt_publisher.publish(Bool(data=adapt))


def main() -> None:
    run_node(TrialsNode)


if __name__ == "__main__":
    main()
