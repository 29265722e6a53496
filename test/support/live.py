"""The logic of the physiology and engagement nodes, joined by hand and run on a made-up clock."""

import json
import math
import random
from dataclasses import astuple

import numpy as np

from affect_teleop.models.estimator import Estimator
from affect_teleop.models.live.check import open_replay
from affect_teleop.models.live.engagement import LiveEngagement
from affect_teleop.models.model_file import load_model
from affect_teleop.sources.handover import Sender
from affect_teleop.sources.live import LiveSource
from affect_teleop.sources.opening import open_source
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import Stopwatch
from affect_teleop.sources.topics import TopicTransport

TICK_S = 0.1
BASELINE_S = (371.0, 618.0)  # of S01


def s01(data):
    return data / "affect" / "wearable_stress" / "recordings" / "S01.zip"


def predicted(model, recording, baseline_s):
    """What `predict` gives, by time."""
    estimates = Estimator(load_model(model), baseline_s).play(recording)
    return {estimate.time_s: estimate for estimate in estimates}


def as_text(estimates):
    """For exact comparison, with NaN equal to NaN."""
    return [json.dumps(astuple(estimate)) for estimate in estimates]


class Pair:
    """Messages stay in order on each topic, and in no order between topics, as with DDS."""

    def __init__(self, make_source, settings):
        self.now_s = 1000.0
        self.details, self.statuses, self.notes = [], [], []
        self.numbers = {"engagement": [], "stress": []}  # of (now_s, number)
        self.ends = 0
        self.on_tick = lambda: None
        self._make_source, self._settings = make_source, settings
        self._random = random.Random(0)
        self._topics = {}
        self.restart_physiology()
        self.restart_engagement()

    @classmethod
    def playing(cls, engagement, **source):
        settings = SourceSettings(state_dir=engagement.state_dir, **source)
        return cls(lambda: open_source(settings, open_replay=open_replay), engagement)

    def restart_physiology(self):
        self.sender = Sender(self._make_source(), self.now_s)

    def restart_engagement(self):
        self.live = LiveEngagement(self._settings)

    @property
    def latest(self):
        return self.numbers["engagement"][-1][1]

    @property
    def prompt(self):
        return self.statuses[-1].prompt

    def run(self, duration_s):
        for _ in range(round(duration_s / TICK_S)):
            self.now_s += TICK_S
            self.on_tick()
            if self.sender:
                self._send(self.sender.tick(self.now_s))
            if self.live:
                self._step()
                self._deliver()

    def run_until_known(self, within_s):
        for waited_s in range(within_s):
            if self.numbers["engagement"] and math.isfinite(self.latest):
                return waited_s
            self.run(1)
        raise AssertionError(f"unknown for {within_s} s: {self.live.health(self.now_s)}")

    def _send(self, dispatch):
        for topic, message in (*dispatch.samples.items(), ("status", dispatch.status)):
            self._topics.setdefault(topic, []).append(message)
        self.statuses.append(dispatch.status)
        self.notes += dispatch.notes

    def _deliver(self):
        while waiting := [topic for topic, messages in self._topics.items() if messages]:
            topic = self._random.choice(waiting)
            message = self._topics[topic].pop(0)
            if topic == "status":
                self.live.receive_status(message.from_json(message.to_json()), self.now_s)
            else:
                self.live.inbox.add_samples(topic, *message)
            if self.live.inbox.is_waiting:
                self._step()

    def _step(self):
        update = self.live.step(self.now_s)
        self.details += [estimate for estimate, _ in update.details]
        self.notes += update.notes
        self.ends += update.has_just_ended
        for role, number in update.numbers:
            self.numbers[role].append((self.now_s, number))
        dispatch = update.answer and self.sender and self.sender.answer(update.answer, self.now_s)
        if dispatch:
            self._send(dispatch)


class Publisher:
    """Someone else's node, which plays a recording on `physiology/*`."""

    def __init__(self, recording, engagement, *, baseline_s=None, speed=1.0, origin_s=0.0):
        self.origin_s = origin_s
        self.position_s = 0.0
        self.muted = set()
        self.spoil = lambda channel, values: values
        self.speed = speed
        self._recording, self._baseline_s = recording, baseline_s
        self._state_dir = engagement.state_dir
        self.pair = Pair(self._open, engagement)
        self.pair.on_tick = self._publish

    def _open(self):
        self._feed = TopicTransport(SourceSettings(), publish=None)
        return LiveSource(self._feed, self._baseline_s, 1.5, Stopwatch(self._state_dir))

    def _publish(self):
        from_s, self.position_s = self.position_s, self.position_s + TICK_S * self.speed
        for channel, signal in self._recording.signals.items():
            times_s, values = signal.between(from_s, self.position_s)
            if channel not in self.muted:
                values = self.spoil(channel, np.array(values))
                self._feed.add_stamped(channel, times_s + self.origin_s, values)
