"""The events that the engine finds in a recording, and the stretches that it rejects."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.features.api import DEFAULTS, play
from affect_teleop.features.catalog import EVENT_KINDS, FEATURES
from affect_teleop.features.engine import NO_ROWS, FeatureEngine, Pipeline
from affect_teleop.features.processor import Events, Tick
from affect_teleop.features.reasons import is_in_the_samples, reason_text
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.signals.recording import Floats, Recording, Signal

_RUN_OUT_S = 4  # detectors look ahead, so they need some signal after the last event
_EDGE_S = 0.03  # nearer to the end than this, a peak may be the mirror's own


@dataclass(frozen=True)
class Rejection:
    channel: str
    from_s: float
    until_s: float
    reason: str


@dataclass(frozen=True)
class Detections:
    times_s: Floats
    columns: dict[str, Floats]  # such as height_us or pep_ms
    rejections: list[Rejection]


class Watcher:
    """Keeps the events and the verdicts on each second while an engine runs."""

    def __init__(self, engine: FeatureEngine) -> None:
        engine.on_tick = self._note
        self._events: dict[str, list[Events]] = {}
        self._faults: dict[str, list[tuple[int, int, int]]] = {}  # by gate: from, until, code

    def _note(self, tick: Tick, pipeline: Pipeline) -> None:
        for kind, events in tick.events.items():
            self._events.setdefault(kind, []).extend(events)
        reaches_s = {each.gate: each.reach_s for each in pipeline.ledger.withdrawals}
        for name, gate in pipeline.ledger.gates.items():
            runs, second = self._faults.setdefault(name, []), gate.first
            for code, alike in itertools.groupby(gate.faults.tolist()):
                from_s, second = second, second + len(list(alike))
                if gate in reaches_s and is_in_the_samples(np.array(code)):
                    from_s = max(from_s - reaches_s[gate], runs[-1][1] if runs else min(from_s, 0))
                if runs and runs[-1][1:] == (from_s, code):
                    from_s = runs.pop()[0]
                if code:
                    runs.append((from_s, second, code))

    def rejections(self, gates: Iterable[str], until_s: float = math.inf) -> list[Rejection]:
        return [
            Rejection(gate.split()[0], from_s, min(to_s, until_s), reason_text(code))
            for gate in gates
            for from_s, to_s, code in self._faults.get(gate, [])
            if from_s < until_s
        ]

    def detections(self, kind: str, until_s: float = math.inf) -> Detections:
        about, found = EVENT_KINDS[kind], self._events.get(kind, [])
        times_s = np.concatenate([[], *(each.times_s for each in found)])
        known = np.concatenate([[], *(each.known for each in found)])
        judge = about.unless or about.feature
        noisy = self.rejections(FEATURES[judge].gates if about.unless else ())
        edges_s = [edge_s for each in noisy for edge_s in (each.from_s, each.until_s)]
        keep = (np.searchsorted(edges_s, known, side="right") % 2 == 0) & (times_s < until_s)
        columns = {
            name: np.concatenate([[], *(each.columns[name] for each in found)])[keep]
            for name in about.columns
        }
        gates = dict.fromkeys(FEATURES[about.feature].gates + FEATURES[judge].gates)
        return Detections(times_s[keep], columns, self.rejections(gates, until_s))


def find_events(
    recording: Recording, kind: str, settings: FeatureSettings = DEFAULTS
) -> Detections:
    """What a live run would find, and also the events of the recording's last two seconds."""
    if kind not in EVENT_KINDS:
        raise UserError(f"there are no events called {kind}: {suggest(kind, EVENT_KINDS)}")
    about = EVENT_KINDS[kind]
    feature = FEATURES[about.feature]
    for channel in feature.channels:
        require(
            channel in recording.signals,
            f"{kind} are found in {channel}, which {recording.name} lacks: "
            f"if it is there under another label, give --channel {channel}=LABEL",
        )
        rate_hz = recording.signals[channel].rate_hz or math.inf
        require(
            feature.is_fast_enough(rate_hz),
            f"{kind} need {channel} at {feature.min_rate_hz:g} Hz or more, and {recording.name} "
            f"has it at {rate_hz:g} Hz: record it at a higher rate",
        )
    engine = FeatureEngine([1], NO_ROWS, [about.feature, about.unless or about.feature], settings)
    watcher = Watcher(engine)
    signals = {name: each for name, each in recording.signals.items() if name in engine.channels}
    mirrored = {name: _mirrored(each) for name, each in signals.items()}
    for _ in play(dataclasses.replace(recording, signals=mirrored), engine):
        pass
    return watcher.detections(kind, min(signals[name].end_s for name in feature.channels) - _EDGE_S)


def _mirrored(signal: Signal) -> Signal:
    """The signal, and then its last seconds backwards."""
    times_s, values = signal.between(signal.end_s - _RUN_OUT_S, signal.end_s)
    stamps_s = signal.stamps_s
    if stamps_s is not None:
        stamps_s = np.append(stamps_s, 2 * signal.end_s - times_s[::-1])
    return dataclasses.replace(
        signal, values=np.append(signal.values, values[::-1]), stamps_s=stamps_s
    )
