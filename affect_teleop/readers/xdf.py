"""XDF, as LabRecorder writes it: streams of Lab Streaming Layer, aligned by their clocks."""

import io
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from affect_teleop.errors import UserError, import_extra
from affect_teleop.readers import contents as limits
from affect_teleop.readers.contents import Contents, NoSamplesError, RawChannel
from affect_teleop.readers.files import File, library_errors, logged_errors, progress_bar
from affect_teleop.readers.lsl_columns import labels_and_units
from affect_teleop.readers.timestamps import event_timing, sampled_timing
from affect_teleop.signals.channels import guess_channel, guess_channels
from affect_teleop.signals.recording import Floats


def read(file: File, rate_hz: float | None) -> Contents:
    contents = Contents()
    for stream in _load(file, contents.notes):
        name = _text(stream["info"], "name")
        if _text(stream["info"], "channel_format") == "string":
            continue
        limits.check_channel_count(stream["time_series"].shape[1])
        notes: list[str] = []
        try:
            contents.tracks += _tracks(stream, name, notes)
        except UserError as error:
            notes.append(f"left out, as {error}")
        contents.notes += [f"stream {name!r}: {note}" for note in notes]
    if not contents.tracks:
        raise NoSamplesError("it holds no stream of numbers with samples")
    return contents


def _load(file: File, notes: list[str]) -> list[Any]:
    pyxdf = import_extra("pyxdf", extra="formats", purpose="reading XDF")
    size = file.path.stat().st_size
    with (
        library_errors("XDF"),
        logged_errors("pyxdf") as errors,
        file.path.open("rb") as opened,
        progress_bar(file.name, "B", size) as progress,
    ):
        # pyxdf steps over a damaged chunk, but fails on some that are cut short.
        whole_bytes = _whole_chunks_bytes(opened, size)
        opened.seek(0)
        source = opened if whole_bytes == size else io.BytesIO(opened.read(whole_bytes))

        def on_chunk(*chunk: Any) -> tuple[Any, ...]:
            progress.update(source.tell() - progress.n)
            return chunk[:3]

        # Its own evening out of stamps would smear gaps of up to 500 samples.
        streams: list[Any] = pyxdf.load_xdf(source, on_chunk=on_chunk, dejitter_timestamps=False)[0]
        if any(map(_is_misplaced, streams)):
            whole = io.BytesIO(file.path.read_bytes()[:whole_bytes])
            as_sent = pyxdf.load_xdf(whole, synchronize_clocks=False, dejitter_timestamps=False)[0]
            for stream, sent in zip(streams, as_sent, strict=True):
                if _is_misplaced(stream):
                    stream["time_stamps"] = _across_resets_s(sent)
        if errors:
            notes.append("it is damaged in places: the samples there are lost")
    if whole_bytes < size or not all("footer" in stream for stream in streams):
        notes.append("it is cut off: whatever followed its last whole chunk is lost")
    return streams


def _is_misplaced(stream: Any) -> bool:
    """pyxdf 1.16, before `clock_segments`, gives a reset clock's offsets to the wrong samples."""
    return "clock_segments" not in stream["info"] and bool(len(_resets(stream["clock_times"])))


def _resets(times_s: Floats) -> np.ndarray:
    return 1 + np.flatnonzero(np.diff(times_s) < -1.0)


def _across_resets_s(stream: Any) -> Floats:
    """Each stretch of stamps, plus the offsets that were measured during it."""
    stretches = np.split(stream["time_stamps"], _resets(stream["time_stamps"]))
    offsets = np.column_stack([stream["clock_times"], stream["clock_values"]])
    measured = np.split(offsets, _resets(offsets[:, 0]))
    if len(measured) != len(stretches):
        raise UserError("its clock resets cannot be followed: install pyxdf 1.17 or later")
    pairs = zip(stretches, measured, strict=True)
    return np.concatenate([stamps_s + np.interp(stamps_s, *each.T) for stamps_s, each in pairs])


def _whole_chunks_bytes(stream: BinaryIO, size: int) -> int:
    """A chunk is the width of its length, the length, and that many bytes."""
    place = len(b"XDF:")
    while place < size:
        stream.seek(place)
        start = stream.read(9)
        if start[0] not in (1, 4, 8):
            break
        end = place + 1 + start[0] + int.from_bytes(start[1 : 1 + start[0]], "little")
        if end > size:
            return place
        place = end
    return size


def _tracks(stream: Any, name: str, notes: list[str]) -> list[RawChannel]:
    info, values, stamps_s = stream["info"], stream["time_series"], stream["time_stamps"]
    if not len(stamps_s):
        raise NoSamplesError("it has no samples")
    described = _child(_child(info, "desc"), "channels").get("channel", [])
    texts = [partial(_text, each or {}) for each in described]
    columns = labels_and_units(name, values.shape[1], texts)
    if described and not any(map(any, columns)) and len(described) != len(columns):
        notes.append(f"it describes {len(described)} of {len(columns)} columns, so none is named")
    aliases, units = zip(*columns, strict=True)
    channels = guess_channels(columns)
    # Many senders describe only the stream.
    if values.shape[1] == 1 or not any(aliases):
        of_stream = guess_channel(name) or guess_channel(_text(info, "type"))
        channels = [channel or of_stream for channel in channels]
    timing = (event_timing if "ibi" in channels else sampled_timing)(stamps_s, notes)
    return [
        RawChannel(
            label=f"{name}/{index}",
            unit=units[index],
            channel=channels[index],
            timing=timing,
            load=partial(np.ascontiguousarray, values[:, index], dtype=np.float64),
            origin=f"stream {info['stream_id']}",
            alias=aliases[index] or name,
            declared_rate_hz=float(_text(info, "nominal_srate") or 0) or None,
        )
        for index in range(values.shape[1])
    ]


def _child(element: Any, tag: str) -> Any:
    return (element.get(tag) or [None])[0] or {}


def _text(element: Any, tag: str) -> str:
    child = _child(element, tag)
    return child.strip() if isinstance(child, str) else ""
