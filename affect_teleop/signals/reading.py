"""From a file, zip or folder to a recording in our channels and units."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals.channels import CHANNELS, check_channel_name
from affect_teleop.signals.formats import limits
from affect_teleop.signals.formats.contents import Contents, Track, blaming
from affect_teleop.signals.formats.opening import open_contents
from affect_teleop.signals.formats.timing import EARLIEST_DATE_S
from affect_teleop.signals.read_options import ReadOptions
from affect_teleop.signals.recording import Floats, Recording, Signal
from affect_teleop.signals.scaling import scaled_values
from affect_teleop.signals.selection import choose_track, describe_tracks

__all__ = ["ReadOptions", "check_options", "read_recording"]


def read_recording(path: Path, options: ReadOptions = ReadOptions()) -> Recording:
    """A wanted channel that the file lacks is simply absent, unless it has none of ours at all."""
    check_options(options)
    path = Path(path)
    signals = {}
    with blaming(path):
        contents = open_contents(path, options.rate_hz)
        tracks, notes = contents.tracks, contents.notes
        if not options.channels and not any(track.channel for track in tracks):
            raise UserError(
                f"none of its labels is a channel of ours: it has {describe_tracks(tracks)}; "
                "say which is which with --channel NAME=SOURCE, as in --channel ecg=1"
            )
        start_of = _common_clock(contents)
        for channel in CHANNELS:
            if options.wanted is not None and channel not in options.wanted:
                continue
            if track := choose_track(tracks, channel, options.channels, notes):
                values = scaled_values(track, channel, options.units.get(channel), notes)
                signals[channel] = _signal(track, channel, values, start_of(track), options, notes)
    return Recording(
        name=path.absolute().name,
        signals={channel: signal for channel, signal in signals.items() if len(signal.values)},
        is_synthetic=contents.is_synthetic,
        baseline_s=contents.baseline_s,
        notes=tuple(f"{path}: {note}" for note in dict.fromkeys(notes)),
    )


def check_options(options: ReadOptions) -> None:
    for name in (*options.channels, *options.units):
        check_channel_name(name)
    if options.rate_hz is not None:
        limits.check_rate(options.rate_hz)


def _common_clock(contents: Contents) -> Callable[[Track], float]:
    """Where each track starts. Zero is the first sample of any, whether wanted or not."""
    starts_s = [track.timing.start_s for track in contents.tracks]
    dated_s = [start_s for start_s in starts_s if start_s > EARLIEST_DATE_S]
    undated_s = [start_s for start_s in starts_s if start_s <= EARLIEST_DATE_S]
    if dated_s and undated_s:
        contents.notes.append(
            "only some of its files have a date: they are taken to start together"
        )

    def start_of(track: Track) -> float:
        start_s = track.timing.start_s
        if start_s > EARLIEST_DATE_S:
            return round(start_s - min(dated_s), 6)
        return start_s if contents.keeps_times else start_s - min(undated_s)

    return start_of


def _signal(
    track: Track,
    channel: str,
    values: Floats,
    start_s: float,
    options: ReadOptions,
    notes: list[str],
) -> Signal:
    rate_hz, stamps_s = track.timing.rate_hz, track.timing.stamps_s
    if rate_hz and options.rate_hz and abs(options.rate_hz / rate_hz - 1) > 0.01:
        notes.append(f"{channel} keeps the file's own rate of {rate_hz:.6g} Hz, not --rate")
    if rate_hz is None and stamps_s is None:
        if channel == "ibi":
            stamps_s = np.nancumsum(values) / 1000  # a bare list of intervals is its own clock
        elif options.rate_hz is None:
            raise UserError(f"it gives no sampling rate or times for {channel}: give --rate HZ")
        else:
            rate_hz = options.rate_hz
    if stamps_s is None:
        return Signal(values, rate_hz, start_s)
    first_s = start_s + float(stamps_s[0]) if len(stamps_s) else start_s
    return Signal(values, rate_hz, first_s, start_s + stamps_s)
