"""EDF, EDF+ and BDF."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from affect_teleop.errors import UserError, import_extra
from affect_teleop.readers.contents import Contents, NoSamplesError, RawChannel, Timing
from affect_teleop.readers.files import File, library_errors
from affect_teleop.readers.timestamps import unix_s
from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.recording import Floats


def read(file: File, rate_hz: float | None) -> Contents:
    edfio = import_extra("edfio", extra="formats", purpose="reading EDF or BDF")
    contents = Contents()
    with file.path.open("rb") as stream:
        header = stream.read(256)
    read_file = edfio.read_bdf if header.startswith(b"\xffBIOSEMI") else edfio.read_edf
    with library_errors("EDF or BDF"), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        edf = read_file(file.path, header_encoding="latin-1")
        if not edf.num_data_records or not edf.signals:
            raise NoSamplesError("it holds no samples")
        if warned:
            # edfio has replaced the header's count of records with the true one.
            lost_s = int(header[236:244]) * edf.data_record_duration - edf.duration
            lost = f"the last {lost_s:g} s are" if lost_s > 0 else "anything later is"
            contents.notes.append(f"it is cut off after {edf.duration:g} s: {lost} lost")
        start_s, onsets_s = _start_s(edf), _record_onsets_s(edf, file)
        for signal in edf.signals:
            label, rate = signal.label.strip(), float(signal.sampling_frequency)
            stamps_s = None
            if onsets_s is not None:
                within_s = np.arange(signal.samples_per_data_record) / rate
                stamps_s = np.add.outer(onsets_s, within_s).ravel()
            unit = signal.physical_dimension.strip()
            timing = Timing(rate, start_s, stamps_s)
            contents.tracks.append(
                RawChannel(
                    label, unit, guess_channel(label, unit), timing, partial(_values, signal)
                )
            )
    return contents


def _values(signal: Any) -> Floats:
    with library_errors("EDF or BDF"):
        if signal.digital_min == signal.digital_max or signal.physical_min == signal.physical_max:
            raise UserError(f"{signal.label} has an empty range, so no scale: export it again")
        values: Floats = signal.data
    return values


def _start_s(edf: Any) -> float:
    try:
        return unix_s(edf.startdatetime)
    except ValueError:  # anonymised
        return 0.0


def _record_onsets_s(edf: Any, file: File) -> Floats | None:
    """When each data record starts, in a recording that was paused."""
    if not edf.reserved.endswith("+D") or edf.is_continuous:
        return None
    # edfio does not give these times. Each record's first annotation is its own.
    content = np.memmap(file.path, np.uint8, "r")
    count = edf.bytes_in_header_record // 256 - 1
    labels = np.frombuffer(content, "S16", count, offset=256)
    samples = np.frombuffer(content, "S8", count, offset=256 + 216 * count).astype(int)
    sizes = samples * (3 if edf.reserved.startswith("BDF") else 2)
    place = list(np.char.endswith(labels, b"DF Annotations ")).index(True)
    records = content[edf.bytes_in_header_record :][: edf.num_data_records * sizes.sum()]
    annotations = records.reshape(-1, sizes.sum())[:, sizes[:place].sum() :][:, : sizes[place]]
    onsets_s = np.array([float(each.tobytes().partition(b"\x14")[0]) for each in annotations])
    if (np.diff(onsets_s) < edf.data_record_duration - 1e-6).any():
        raise UserError("its data records overlap in time: export it again")
    since_start_s: Floats = onsets_s - onsets_s[0]
    return since_start_s
