"""What `doctor` hears from a source, and what that leaves of a model's features."""

import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.features.catalog import EVENT_CHANNELS, FEATURES
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.models.model import Model
from affect_teleop.signals.channels import CHANNELS, typical_size
from affect_teleop.signals.recording import Floats
from affect_teleop.sources.clocks import is_same_rate, joined
from affect_teleop.sources.source import Origin, Source

_READ_EVERY_S = 0.1
_SETTLING_SHARE = 0.5  # of the verdicts: detectors start blind
_REMEDIES = {  # by a word of the fault; the first that fits
    "mains": "move the leads away from power cords, and check the ground electrode",
    "clipped": "lower the gain",
    "gap": "bring the receiver closer, and check the battery",
    "no samples": "check that the sender runs",
    "slowly": "raise the sampling rate",
    "moving": "keep that limb still",
    "unit": "say its unit with --unit NAME=UNIT",
    "in mV": "check the electrodes, or say its unit with --unit ecg=UNIT",
    "for a muscle": "check the electrodes, or say its unit with --unit NAME=UNIT",
    "": "check that the sensor sits snugly on the skin, and its leads",
}


@dataclass
class ChannelCheck:
    origin: Origin = field(default_factory=Origin)
    measured_hz: float | None = None
    size: float | None = None  # in our unit: the level, or the swing of a wave
    fault: str = ""  # with its remedy


def listen(source: Source, duration_s: float) -> dict[str, ChannelCheck]:
    engine = FeatureEngine([10])
    pieces: dict[str, list[tuple[Floats, Floats]]] = defaultdict(list)
    verdicts: dict[str, list[str]] = defaultdict(list)
    start_s = time.monotonic()
    for step in range(round(duration_s / _READ_EVERY_S) + 1):
        if source.is_live:
            time.sleep(_READ_EVERY_S)
        batch = source.read(time.monotonic() if source.is_live else start_s + step * _READ_EVERY_S)
        for note in batch.notes:
            print(note, file=sys.stderr)
        for channel, samples in batch.samples.items():
            pieces[channel].append(samples)
            engine.push(channel, *samples)
        if pieces and len(engine.advance(batch.until_s).times_s):
            for channel, fault in engine.quality().items():
                verdicts[channel].append(fault)
    origins, checks = source.origins(), {}
    for channel in CHANNELS:
        if channel in {*pieces, *origins, *batch.faults}:
            checks[channel] = check = ChannelCheck(origins.get(channel, Origin()))
            check.fault = batch.faults.get(channel) or _usual_fault(verdicts[channel])
            if pieces[channel]:
                _measure(check, channel, *joined(pieces[channel]))
    return checks


def _usual_fault(verdicts: list[str]) -> str:
    settled = verdicts[int(len(verdicts) * _SETTLING_SHARE) :] or ["no samples"]
    fault = Counter(settled).most_common(1)[0][0]
    return fault and f"{fault}: {next(text for key, text in _REMEDIES.items() if key in fault)}"


def _measure(check: ChannelCheck, channel: str, times_s: Floats, values: Floats) -> None:
    check.size = typical_size(channel, values)
    if len(times_s) > 1 and channel not in EVENT_CHANNELS:
        check.measured_hz = float(1 / np.median(np.diff(times_s)))


def channels_report(checks: dict[str, ChannelCheck]) -> str:
    if not checks:
        return "none: start the sender, or say which stream is which with --channel NAME=SOURCE"
    rows = [("channel", "from", "declared", "measured", "unit", "size", "quality")]
    for channel, check in checks.items():
        origin, quality = check.origin, check.fault or "good"
        if origin.rate_hz and check.measured_hz:
            is_right = is_same_rate(origin.rate_hz, check.measured_hz)
            quality += (
                "" if is_right else "; the declared rate is wrong, so the measured one counts"
            )
        size = "-" if check.size is None else f"{check.size:.3g} {CHANNELS[channel].unit}"
        rates = _hertz(origin.rate_hz), _hertz(check.measured_hz)
        rows.append((channel, origin.name or "-", *rates, origin.unit or "-", size, quality))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _hertz(rate_hz: float | None) -> str:
    return f"{round(rate_hz, 2):g} Hz" if rate_hz else "-"


def model_report(model: Model, checks: dict[str, ChannelCheck]) -> tuple[str, bool]:
    """The features that cannot be had, and whether the model can do with the others."""
    lost: dict[str, list[str]] = defaultdict(list)
    for feature in model.features:
        if obstacle := _obstacle(model, feature, checks):
            lost[obstacle].append(feature)
    count = len(model.features) - sum(map(len, lost.values()))
    lines = [f"Model of {model.target}: {count} of its {len(model.features)} features can be had"]
    lines += [f"  {obstacle}: {', '.join(names)}" for obstacle, names in lost.items()]
    try:
        model.check_channels((name for name, check in checks.items() if not check.fault), "")
    except UserError:
        lines.append("That is too little: mend the signals, or train a model on these sensors.")
        return "\n".join(lines), False
    return "\n".join(lines), count > 0


def _obstacle(model: Model, feature: str, checks: dict[str, ChannelCheck]) -> str:
    needed_hz = FEATURES[feature].min_rate_hz if feature in FEATURES else 0.0
    for channel in model.predictor.inputs.channels_of(feature):
        if channel not in checks:
            return f"no {channel}"
        if checks[channel].fault:
            return f"poor {channel}"
        rate_hz = checks[channel].measured_hz
        if rate_hz and rate_hz < needed_hz and not is_same_rate(needed_hz, rate_hz):
            return f"{channel} under {needed_hz:g} Hz"
    return ""
