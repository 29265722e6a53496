"""The bridge's link on an emulated robot, with a publisher that repeats its commands."""

import contextlib
import threading

from affect_teleop.robots.link import Link
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import updated
from affect_teleop.simulator.settings import bridge_parameters
from support.ros import wait_until


class Bench(contextlib.AbstractContextManager):
    """`velocity` and `action` are repeated at 50 Hz; None is silence."""

    def __init__(self, wire, robot="pioneer", settings=()):
        self.wire = wire
        self.velocity, self.action = (0.0, 0.0), "hold"
        self.reports = []
        self.on_report = self.reports.append
        values = {**bridge_parameters(robot), "port": str(wire.port), **dict(settings)}
        self.link = Link(updated(BridgeSettings(), values), lambda report: self.on_report(report))
        self.link.start()
        self._closing = threading.Event()
        self._publisher = threading.Thread(target=self._repeat, daemon=True)
        self._publisher.start()

    def __exit__(self, *_):
        self._closing.set()
        self._publisher.join()
        self.link.close()

    def _repeat(self):
        while not self._closing.wait(0.02):
            if velocity := self.velocity:
                self.link.drive(*velocity)
            if action := self.action:
                self.link.grip(action)

    def wait_for(self, matches):
        """A status that matches."""
        return wait_until(lambda: matches(status := self.link.status()) and status, what="status")

    def wait_for_reports(self, count):
        enough = len(self.reports) + count
        wait_until(lambda: len(self.reports) >= enough, what="reports")

    def arm(self):
        self.velocity, self.action = (0.0, 0.0), "hold"
        self.wait_for(lambda status: status.is_connected and not status.note)
        self.wait_for_reports(1)

    def drive(self, linear_mps=0.3, angular_radps=0.0):
        self.arm()
        self.velocity = (linear_mps, angular_radps)
        wait_until(lambda: any(self.wire.speed), what="motion")
