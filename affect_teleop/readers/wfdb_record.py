"""PhysioNet's WFDB records, with each signal at its own rate."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from affect_teleop.errors import UserError, import_extra
from affect_teleop.readers import contents as limits
from affect_teleop.readers.contents import Contents, NoSamplesError, RawChannel, Timing
from affect_teleop.readers.files import File, library_errors
from affect_teleop.readers.timestamps import unix_s
from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.recording import Floats

_NAME = "a WFDB record"
# By storage format. The compressed ones have no fixed size.
_SAMPLE_BYTES = {"8": 1, "80": 1, "16": 2, "61": 2, "160": 2, "24": 3, "32": 4, "212": 1.5}
_SAMPLE_BYTES |= {"310": 4 / 3, "311": 4 / 3}


class _Piece(NamedTuple):
    """One signal in one segment."""

    first_sample: int
    record: Callable[[], Any]
    place: int


def read(file: File, rate_hz: float | None) -> Contents:
    """Segments are joined here, since wfdb fails on some gaps, and on a unit that changes."""
    wfdb = import_extra("wfdb", extra="formats", purpose=f"reading {_NAME}")
    # Absolute, so that wfdb cannot take it for an address on the network.
    stem = file.path.absolute().with_suffix("")
    contents = Contents()
    signals: dict[tuple[str, str, int, int], list[_Piece]] = defaultdict(list)
    with library_errors("a WFDB header"):
        whole = wfdb.rdheader(str(stem))
        limits.check_channel_count(whole.n_sig)
        for first_frame, path in _segments(wfdb, whole, stem):
            header = whole if path == stem else wfdb.rdheader(str(path))
            if not header.n_sig:
                continue
            frames = _whole_frames(header, stem.parent, contents.notes)
            record = cache(partial(wfdb.rdrecord, str(path), sampto=frames, smooth_frames=False))
            for index, name in enumerate(header.sig_name):
                namesakes = header.sig_name[:index].count(name)
                label, unit = name or f"signal {index + 1}", header.units[index] or ""
                per_frame = header.samps_per_frame[index]
                signals[label, unit, per_frame, namesakes].append(
                    _Piece(first_frame * per_frame, record, index)
                )
    if not signals:
        raise NoSamplesError("it holds no signals")
    for (label, unit, per_frame, _), pieces in signals.items():
        timing = Timing(float(whole.fs * per_frame), unix_s(whole.base_datetime))
        count = whole.sig_len * per_frame if isinstance(whole, wfdb.MultiRecord) else None
        load = partial(_joined, pieces, count)
        contents.tracks.append(RawChannel(label, unit, guess_channel(label, unit), timing, load))
    return contents


def _segments(wfdb: Any, header: Any, stem: Path) -> list[tuple[int, Path]]:
    """Their first frames and names. `~` is a gap, and one of no length only lists the signals."""
    if not isinstance(header, wfdb.MultiRecord):
        return [(0, stem)]
    firsts = list(accumulate(header.seg_len, initial=0))
    header.sig_len = firsts.pop()
    segments = zip(firsts, header.seg_name, header.seg_len, strict=True)
    return [(first, stem.with_name(name)) for first, name, size in segments if size and name != "~"]


def _joined(pieces: list[_Piece], count: int | None) -> Floats:
    """Missing wherever no segment has the signal. `count` is None for a record of one piece."""
    with library_errors(_NAME):
        parts: list[Floats] = [piece.record().e_p_signal[piece.place] for piece in pieces]
        if count is None:
            return parts[0]
        limits.check_size(count * 8, count * 8)
        values = np.full(count, np.nan)
        for piece, part in zip(pieces, parts, strict=True):
            values[piece.first_sample :][: len(part)] = part
    return values


def _whole_frames(header: Any, folder: Path, notes: list[str]) -> int | None:
    """How many frames the signal files hold, if that is fewer than the header promises."""
    frame_bytes: dict[str, float] = defaultdict(float)
    for name, storage, count in zip(
        header.file_name, header.fmt, header.samps_per_frame, strict=True
    ):
        if not (folder / name).is_file():
            raise UserError(f"its signal file {name} is missing: put it beside the header")
        frame_bytes[name] += _SAMPLE_BYTES.get(storage, 0) * count
    offsets = dict(zip(header.file_name, header.byte_offset, strict=True))
    held = [
        int(((folder / name).stat().st_size - (offsets[name] or 0)) / size + 1e-6)
        for name, size in frame_bytes.items()
        if size
    ]
    if not held or not header.sig_len or min(held) >= header.sig_len:
        return None
    # A skewed signal is read from later frames.
    frames: int = min(held) - max(skew or 0 for skew in header.skew)
    if frames <= 0:
        raise NoSamplesError("its signal file is cut off before the first sample")
    notes.append(
        f"it is cut off: the last {(header.sig_len - frames) / header.fs:.6g} s of "
        f"{header.sig_len / header.fs:.6g} s are lost"
    )
    return frames
