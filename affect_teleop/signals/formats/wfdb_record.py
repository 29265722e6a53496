"""PhysioNet's WFDB records, with each signal at its own rate."""

from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from affect_teleop.errors import UserError, import_extra
from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.formats import limits
from affect_teleop.signals.formats.contents import (
    Contents,
    NoSamplesError,
    Timing,
    Track,
)
from affect_teleop.signals.formats.file import File
from affect_teleop.signals.formats.libraries import library_errors
from affect_teleop.signals.formats.timing import unix_s
from affect_teleop.signals.recording import Floats

# By storage format. The compressed ones have no fixed size.
_SAMPLE_BYTES = {"8": 1, "80": 1, "16": 2, "61": 2, "160": 2, "24": 3, "32": 4, "212": 1.5}
_SAMPLE_BYTES |= {"310": 4 / 3, "311": 4 / 3}


def read(file: File, rate_hz: float | None) -> Contents:
    wfdb = import_extra("wfdb", extra="formats", purpose="reading a WFDB record")
    # Absolute, so that wfdb cannot take it for an address on the network.
    stem = str(file.path.absolute().with_suffix(""))
    contents = Contents()
    frames = None

    @cache
    def record() -> Any:
        with library_errors("a WFDB record"):
            return wfdb.rdrecord(stem, sampto=frames, smooth_frames=False)

    def load(index: int) -> Floats:
        return np.asarray(record().e_p_signal[index], dtype=np.float64)

    with library_errors("a WFDB header"):
        header = wfdb.rdheader(stem)
        limits.check_channel_count(header.n_sig)
        if not header.n_sig:
            raise NoSamplesError("it holds no signals")
        if isinstance(header, wfdb.MultiRecord):
            header = record()
        else:
            frames = _whole_frames(header, file.path.parent, contents.notes)
    start_s = unix_s(header.base_datetime)
    for index, name in enumerate(header.sig_name):
        label = name or f"signal {index + 1}"
        timing = Timing(float(header.fs * header.samps_per_frame[index]), start_s)
        unit = header.units[index] or ""
        contents.tracks.append(
            Track(label, unit, guess_channel(label), timing, partial(load, index))
        )
    return contents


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
