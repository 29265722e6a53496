"""From a file, zip or folder to a recording in our channels and units.

Opening whatever a user names as a recording: a file, a zip or a folder.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from affect_teleop.errors import UserError, error_context
from affect_teleop.readers import contents as limits
from affect_teleop.readers.contents import Contents, RawChannel
from affect_teleop.readers.files import File, zip_members
from affect_teleop.readers.formats import SUPPORTED, find_format, find_whole_folder
from affect_teleop.readers.mapping import choose_track, describe_tracks
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.parts import add_part
from affect_teleop.readers.scaling import scaled_values
from affect_teleop.readers.timestamps import EARLIEST_DATE_S
from affect_teleop.signals.channels import CHANNELS, check_channel_name
from affect_teleop.signals.recording import Floats, Recording, Signal, parse_span
from affect_teleop.storage import read_manifest

RECORDING_MANIFEST = "recording.json"
_BESIDE_RECORDINGS = re.compile(
    r"\.|~\$|(.*[_-])?(tags|info|readme|labels|licen[cs]e|notes|timesync(s|map))\."
)


def open_contents(path: Path, rate_hz: float | None = None) -> Contents:
    path = _wfdb_header(path) or path
    if path.is_dir():
        files = [File(each) for each in sorted(path.iterdir()) if each.is_file()]
        if whole := find_whole_folder(files):
            return whole[0].read(whole[1], rate_hz)
        inner = [each for each in sorted(path.iterdir()) if _may_hold_a_recording(each)]
        if inner and not any(map(_is_recording_file, files)):
            if len(inner) == 1 and not inner[0].is_symlink():  # as unpacking often leaves it
                return open_contents(inner[0], rate_hz)
            raise UserError(f"it holds {len(inner)} folders or zips: name one, such as {inner[0]}")
        return _described(_read_all(files, rate_hz), path / RECORDING_MANIFEST)
    if not path.is_file():
        raise UserError("there is no such file or folder")
    if path.suffix.lower() == ".zip":
        return _read_all(zip_members(path, "a zip file"), rate_hz)
    file = File(path)
    if found := find_format(file):
        return found.read(file, rate_hz)
    raise UserError(f"this kind of file is not supported: give {SUPPORTED}")


def _may_hold_a_recording(path: Path) -> bool:
    return not path.name.startswith((".", "__")) and (path.is_dir() or path.suffix == ".zip")


def _is_recording_file(file: File) -> bool:
    with error_context(file.name):
        return not _BESIDE_RECORDINGS.match(file.plain_name) and find_format(file) is not None


def _wfdb_header(path: Path) -> Path | None:
    """A record also goes by its signal file, and by its bare name."""
    if path.is_dir() or (path.exists() and path.suffix not in (".dat", ".mat")):
        return None
    header = path.with_suffix(".hea") if path.exists() else Path(f"{path}.hea")
    return header if header.is_file() else None


def _read_all(files: list[File], rate_hz: float | None) -> Contents:
    limits.check_file_count(len(files))
    whole = Contents(keeps_times=True)
    counts = Counter(file.name for file in files)
    for file in files:
        if _is_recording_file(file) and (found := find_format(file)):
            name = file.member.filename if file.member and counts[file.name] > 1 else file.name
            add_part(whole, name, found.read, file, rate_hz)
    if not whole.tracks:
        raise UserError(f"it holds no recording: expected {SUPPORTED}")
    return whole


def _in_our_unit(track: RawChannel) -> RawChannel:
    """What we wrote ourselves was converted already, so its unit is not guessed again."""
    return replace(track, unit=CHANNELS[track.label].unit) if track.label in CHANNELS else track


def _described(contents: Contents, manifest_path: Path) -> Contents:
    manifest = read_manifest(manifest_path)
    if manifest and contents.keeps_times:
        contents.tracks = list(map(_in_our_unit, contents.tracks))
    contents.is_synthetic |= bool(manifest.get("synthetic"))
    if span := manifest.get("baseline_s"):
        with error_context(f"baseline_s in {manifest_path.name}"):
            contents.baseline_s = parse_span(":".join(map(str, span)) if type(span) is list else "")
    return contents


__all__ = ["ReadOptions", "check_options", "find_signals", "read_recording"]

_NOTABLY_LATE_S = 900.0
_LATEST_START_S = 86_400.0


def read_recording(path: Path, options: ReadOptions = ReadOptions()) -> Recording:
    """A wanted channel that the file lacks is simply absent, unless it has none of ours at all."""
    check_options(options)
    path = Path(path)
    wanted = [name for name in CHANNELS if options.wanted is None or name in options.wanted]
    with error_context(path):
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


def _start_s(track: RawChannel, contents: Contents) -> float:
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
    track: RawChannel,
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


def _is_bare_list(track: RawChannel, contents: Contents) -> bool:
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
