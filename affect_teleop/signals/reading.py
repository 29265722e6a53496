"""From a file, zip or folder to a recording in our channels and units."""

from collections.abc import Iterable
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

__all__ = ["ReadOptions", "check_options", "find_signals", "read_recording"]

_NOTABLY_LATE_S = 900.0
_LATEST_START_S = 86_400.0


def read_recording(path: Path, options: ReadOptions = ReadOptions()) -> Recording:
    """A wanted channel that the file lacks is simply absent, unless it has none of ours at all."""
    check_options(options)
    path = Path(path)
    wanted = [name for name in CHANNELS if options.wanted is None or name in options.wanted]
    with blaming(path):
        contents = open_contents(path, options.rate_hz)
        if not options.channels and not any(track.channel for track in contents.tracks):
            raise UserError(
                f"none of its labels is a channel of ours: it has "
                f"{describe_tracks(contents.tracks)}; say which is which with --channel NAME=SOURCE"
            )
        signals = find_signals(contents, wanted, options)
    return Recording(
        name=path.absolute().name,
        signals=signals,
        is_synthetic=contents.is_synthetic,
        baseline_s=contents.baseline_s,
        notes=tuple(dict.fromkeys(contents.notes)),
    )


def find_signals(
    contents: Contents, channels: Iterable[str], options: ReadOptions
) -> dict[str, Signal]:
    signals = {}
    for channel in channels:
        try:
            if signal := _find_signal(contents, channel, options):
                signals[channel] = signal
        except UserError as error:
            if channel not in options.optional:
                raise
            contents.notes.append(str(error))
    return signals


def _find_signal(contents: Contents, channel: str, options: ReadOptions) -> Signal | None:
    notes = contents.notes
    track = choose_track(contents.tracks, channel, options.channels, notes)
    if track is None:
        return None
    if track.check_times:
        track.check_times(channel)
    values = scaled_values(track, channel, options, notes)
    if np.isnan(values[:1]).all() and np.isnan(values).all():
        notes.append(f"{track.label} has no samples")
        return None
    start_s = _start_s(track, contents)
    if channel == "ibi" and _is_bare_list(track, contents):
        stamps_s = start_s + np.nancumsum(values) / 1000
        return Signal(values, None, float(stamps_s[0]), stamps_s)
    signal = _signal(track, channel, values, start_s, options, notes)
    return _one_per_beat(signal, notes) if channel == "ibi" else signal


def check_options(options: ReadOptions) -> None:
    for name in (*options.channels, *options.units):
        check_channel_name(name)
    if options.rate_hz is not None:
        limits.check_rate(options.rate_hz)


def _start_s(track: Track, contents: Contents) -> float:
    """Zero is the first sample of any track with a clock, whether wanted or not."""
    own_s = track.timing.start_s
    is_dated = own_s > EARLIEST_DATE_S
    timings = [each.timing for each in contents.tracks]
    starts_s = [own_s, *(t.start_s for t in timings if t.rate_hz or t.stamps_s is not None)]
    alike_s = [start_s for start_s in starts_s if (start_s > EARLIEST_DATE_S) == is_dated]
    if len(alike_s) < len(starts_s):
        contents.notes.append("not all its files have a date: they are taken to start together")
    if contents.keeps_times and not is_dated:
        return own_s
    late_s = round(own_s - min(alike_s), 6)
    if late_s > _LATEST_START_S:
        raise UserError(
            f"{track.label} in {track.origin} starts {late_s / 3600:.3g} hours after the rest: "
            "keep each recording in a folder of its own, with all its times on one clock"
        )
    if late_s > _NOTABLY_LATE_S:
        contents.notes.append(
            f"{track.label} in {track.origin} starts {late_s:.0f} s after the rest: "
            "if it should not, check the time zones of the files"
        )
    return late_s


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
    if rate_hz and track.declared_rate_hz and abs(track.declared_rate_hz / rate_hz - 1) > 0.01:
        notes.append(
            f"{channel} declares {track.declared_rate_hz:g} Hz, but its times give "
            f"{rate_hz:.6g} Hz, and they are followed"
        )
    if rate_hz is None and stamps_s is None:
        if options.rate_hz is None:
            raise UserError(f"it gives no sampling rate or times for {channel}: give --rate HZ")
        rate_hz = options.rate_hz
    if stamps_s is None:
        return Signal(values, rate_hz, start_s)
    first_s = start_s + float(stamps_s[0])
    return Signal(values, rate_hz, first_s, start_s + stamps_s)


def _is_bare_list(track: Track, contents: Contents) -> bool:
    """Intervals are their own clock, unless they share their rows with sampled signals."""
    beside = {each.channel for each in contents.tracks if each.origin == track.origin}
    has_clock = track.timing.rate_hz or track.timing.stamps_s is not None
    return not has_clock and beside <= {"ibi", "hr", None}


def _one_per_beat(signal: Signal, notes: list[str]) -> Signal:
    """Recorders fill the rows between beats with zeros, or repeat the latest interval."""
    times_s, intervals_ms = signal.between(-np.inf, np.inf)
    is_beat = intervals_ms > 0

    def has_too_many() -> bool:
        return bool(intervals_ms[is_beat][1:].sum() / 1000 > 1.5 * (np.ptp(times_s) + 2))

    if has_too_many():
        is_beat[1:] &= np.diff(intervals_ms) != 0
        if has_too_many():
            raise UserError(
                "ibi has more intervals than fit in its time, as a resampled curve has: "
                "export one for each beat, or leave it out with --channel ibi=none"
            )
        notes.append("ibi repeats its values between beats: each change counts as one beat")
    return Signal(intervals_ms[is_beat], None, signal.start_s, times_s[is_beat])
