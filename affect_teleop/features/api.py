"""Features of a whole recording, through the same engine as a live run."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.errors import require
from affect_teleop.features.catalog import features_of
from affect_teleop.features.engine import LONGEST_SILENCE_S, NO_ROWS, FeatureEngine, Pipeline
from affect_teleop.features.processor import Tick
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.table import FeatureTable, joined
from affect_teleop.signals.channels import check_channel_name
from affect_teleop.signals.recording import Floats, Recording, Signal

DEFAULTS = FeatureSettings()
_SAMPLES_PER_PIECE = 100_000  # of the fastest channel: larger pieces fall out of the CPU's cache


def from_arrays(rate_hz: float, **channels: ArrayLike) -> Recording:
    """A recording of evenly sampled channels in our units, such as `ecg=..., eda=...`."""
    require(0 < rate_hz < math.inf, f"the rate must be above 0 Hz, not {rate_hz}")
    signals = {}
    for name, samples in channels.items():
        check_channel_name(name)
        values = np.asarray(samples, dtype=np.float64)
        require(values.ndim == 1, f"{name} must be a flat array, not one of shape {values.shape}")
        signals[name] = Signal(values, rate_hz)
    return Recording("the arrays", signals)


def compute_features(
    recording: Recording,
    windows_s: Sequence[float],
    step_s: float = 1.0,
    features: Sequence[str] | None = None,
    settings: FeatureSettings = DEFAULTS,
) -> FeatureTable:
    """A row at each multiple of the step; by default, every feature of the recording's channels."""
    names = features_of(recording.signals) if features is None else features
    engine = FeatureEngine(windows_s, step_s, names, settings)
    return joined(list(play(recording, engine)))


def epoch_features(
    recording: Recording,
    spans: Sequence[tuple[float, float]],
    features: Sequence[str] | None = None,
    settings: FeatureSettings = DEFAULTS,
) -> tuple[tuple[str, ...], Floats]:
    """Feature names, and a row of values for the whole seconds inside each span."""
    names = features_of(recording.signals) if features is None else tuple(features)
    values = np.full((len(spans), len(names)), np.nan)
    if not spans or not names:
        return names, values
    starts, stops = np.array([(math.ceil(start), math.floor(end)) for start, end in spans]).T
    starts = np.minimum(starts, stops - 1)
    lengths_s = sorted(set((stops - starts).tolist()))
    engine = FeatureEngine(lengths_s, step_s=NO_ROWS, features=names, settings=settings)

    def measure_ended(tick: Tick, pipeline: Pipeline) -> None:
        ended = (tick.first < stops) & (stops <= tick.stop)
        if ended.any():
            values[ended] = pipeline.measure(starts[ended], stops[ended])[0]

    engine.on_tick = measure_ended
    for _ in play(recording, engine, until_s=float(stops.max())):
        pass
    return names, values


def play(
    recording: Recording, engine: FeatureEngine, until_s: float | None = None
) -> Iterator[FeatureTable]:
    """Feed the engine piece by piece, by default to the recording's end, and yield its rows."""
    signals = {name: each for name, each in recording.signals.items() if name in engine.channels}
    end_s = recording.end_s if until_s is None else until_s
    fastest_hz = max(map(_mean_rate_hz, signals.values()), default=1.0)
    piece_s = min(max(_SAMPLES_PER_PIECE // fastest_hz, 10), 1000)
    from_s = min([0.0, *(_next_s(each, -math.inf) for each in signals.values())])
    yield engine.advance(from_s)
    while from_s < end_s:
        next_s = min([end_s, *(_next_s(each, from_s) for each in signals.values())])
        leap_s = next_s if next_s - from_s > LONGEST_SILENCE_S else from_s
        to_s = min(math.floor(leap_s + piece_s), end_s)
        for name, signal in signals.items():
            engine.push(name, *signal.between(from_s, to_s))
        yield engine.advance(to_s)
        from_s = to_s


def _mean_rate_hz(signal: Signal) -> float:
    return max(signal.rate_hz or len(signal.values) / max(signal.end_s - signal.start_s, 1.0), 1.0)


def _next_s(signal: Signal, from_s: float) -> float:
    """No sample lies between `from_s` and this time."""
    if signal.stamps_s is None:
        return max(signal.start_s, from_s) if from_s <= signal.end_s else math.inf
    later_s = signal.stamps_s[np.searchsorted(signal.stamps_s, from_s) :]
    return float(later_s[0]) if len(later_s) else math.inf
