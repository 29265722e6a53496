"""The logic of the physiology and engagement nodes, joined without ROS, on a made-up clock."""

import json
import math
from dataclasses import astuple

import numpy as np

from affect_teleop.models.baseline import OPENING_STRETCH_S
from affect_teleop.models.estimator import Estimator
from affect_teleop.models.live.engagement import LiveEngagement
from affect_teleop.models.model_file import load_model
from affect_teleop.sources.listener import PhysiologyListener
from affect_teleop.sources.live import LiveSource
from affect_teleop.sources.opening import open_source
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import StatusThrottle, Stopwatch, source_status
from affect_teleop.sources.topics import TopicTransport

TICK_S = 0.1
SLICES_PER_TICK = 10  # as the physiology node reads a source that is behind
BASELINE_S = (371.0, 618.0)  # of S01


def s01(data):
    return data / "affect" / "wearable_stress" / "recordings" / "S01.zip"


def predicted(model, recording, baseline_s):
    """What `predict` gives, by time."""
    estimates = Estimator(load_model(model), baseline_s).play(recording)
    return {estimate.time_s: estimate for estimate in estimates}


def as_text(estimates):
    """A form for exact comparison, in which NaN equals NaN."""
    return [json.dumps(astuple(estimate)) for estimate in estimates]


def open_played(**settings):
    return open_source(SourceSettings(**settings), default_baseline_s=OPENING_STRETCH_S)


class Run:
    """Steps the engagement node's logic, and collects all that the node would publish."""

    def __init__(self):
        self.now_s = 1000.0
        self.details, self.notes = [], []
        self.numbers = {"engagement": [], "stress": []}  # of (now_s, number)
        self.ends = 0
        self.is_frozen = False  # the process is stopped, while its senders go on
        self.before_tick = lambda: None

    @property
    def latest(self):
        return self.numbers["engagement"][-1][1]

    @property
    def known(self):
        return [number for _, number in self.numbers["engagement"] if math.isfinite(number)]

    def run(self, duration_s):
        for _ in range(round(duration_s / TICK_S)):
            self.now_s += TICK_S
            self.before_tick()
            if not self.is_frozen:
                self._tick()

    def run_until_known(self, within_s):
        for _ in range(round(within_s / TICK_S)):
            self.run(TICK_S)
            if math.isfinite(self.latest):
                return
        raise AssertionError(f"unknown for {within_s} s: {self.live.reason(self.now_s)}")

    def _take(self, batch):
        self.live.take(batch, self.now_s)
        output = self.live.output(self.now_s)
        self.details += output.details
        self.notes += [*batch.notes, *output.notes]
        self.ends += output.has_just_ended
        for role, number in output.numbers:
            self.numbers[role].append((self.now_s, number))


class SharedProcess(Run):
    """Both nodes in one process, as the launcher runs them."""

    def __init__(self, open_new_source, settings):
        super().__init__()
        self.statuses = []
        self._open_new_source, self._settings = open_new_source, settings
        self._start()

    @classmethod
    def playing(cls, engagement, **source):
        return cls(lambda: open_played(state_dir=engagement.state_dir, **source), engagement)

    @property
    def prompt(self):
        return self.statuses[-1].prompt

    def restart(self):
        self.live.close()
        self.source.close()
        self._start()

    def _start(self):
        self.source = self._open_new_source()
        self.live = LiveEngagement(self._settings, self.source)
        if not self.live.baseline.is_taken:
            self.source.rewind()

    def _tick(self):
        for _ in range(SLICES_PER_TICK):
            batch = self.source.read(self.now_s)
            self._take(batch)
            self.statuses.append(source_status("", self.source, batch, self.live.baseline))
            if not batch.is_behind:
                return


class EngagementAlone(Run):
    """The engagement node alone. `physiology` is the source of our node in another process."""

    def __init__(self, settings, physiology=None, baseline_s=None):
        super().__init__()
        self.physiology = physiology
        self._throttle = StatusThrottle()
        self.transport = TopicTransport(SourceSettings())
        self.kept_transport = TopicTransport(SourceSettings())
        self._settings = settings
        self.listener = PhysiologyListener(
            self.transport, lambda source: self.kept_transport, baseline_s, 1.7, Stopwatch()
        )
        self.live = LiveEngagement(settings, self.listener.source)

    def _tick(self):
        for _ in range(SLICES_PER_TICK if self.physiology else 0):
            batch = self.physiology.read(self.now_s)
            status = source_status("", self.physiology, batch, None)
            if self._throttle.is_due(status, self.now_s):
                self.listener.hear_status(status, self.now_s)
            for channel, (times_s, values) in batch.samples.items():
                self.transport.add_stamped(channel, times_s, values)
                self.kept_transport.add_stamped(channel, times_s, values)
            if not batch.is_behind:
                break
        batch = self.listener.read(self.now_s)
        if self.listener.source is not self.live.source:
            self.live = LiveEngagement(self._settings, self.listener.source)
        self._take(batch)


class Publisher:
    """Somebody else's node, which plays a recording on `physiology/*`."""

    def __init__(self, recording, *, speed=1.0, origin_s=0.0):
        self.speed = speed
        self.origin_s = origin_s
        self.position_s = 0.0
        self.muted = set()
        self.spoil = lambda channel, values: values
        self._recording = recording

    def to_both_nodes(self, engagement, baseline_s=None):
        """Start the two nodes with the source `topics`, and publish to them."""

        def open_new_source():
            self._transport = TopicTransport(SourceSettings())
            return LiveSource(self._transport, baseline_s, 1.5, Stopwatch(engagement.state_dir))

        self.nodes = SharedProcess(open_new_source, engagement)
        self.nodes.before_tick = self._publish
        return self.nodes

    def to_engagement(self, alone):
        self._transport = alone.transport
        alone.before_tick = self._publish
        return alone

    def _publish(self):
        from_s = self.position_s
        self.position_s += TICK_S * self.speed
        for channel, signal in self._recording.signals.items():
            times_s, values = signal.between(from_s, self.position_s)
            if channel not in self.muted:
                values = self.spoil(channel, np.array(values))
                self._transport.add_stamped(channel, times_s + self.origin_s, values)
