"""Biopac's AcqKnowledge files."""

import math
import struct
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from affect_teleop.errors import UserError, import_extra
from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.formats.contents import Contents, NoSamplesError, Timing, Track
from affect_teleop.signals.formats.file import File
from affect_teleop.signals.formats.libraries import library_errors, logged_errors
from affect_teleop.signals.recording import Floats

_NAME = "an AcqKnowledge file"


def read(file: File, rate_hz: float | None) -> Contents:
    bioread = import_extra("bioread", extra="formats", purpose=f"reading {_NAME}")
    contents = Contents()
    with library_errors(_NAME), logged_errors("bioread"), file.path.open("rb") as stream:
        headers = bioread.reader.Reader(stream)
        # The markers and journal follow the samples, and may be lost or unreadable.
        with suppress(struct.error, ValueError):
            headers._read_headers()
        if headers.datafile is None:
            raise ValueError("its header cannot be read")
        channels = headers.datafile.channels
        if not headers.is_compressed:
            held_bytes = file.path.stat().st_size - headers.data_start_offset
            _keep_whole_rounds(channels, held_bytes, contents.notes)
        elif len(headers.channel_compression_headers) < len(channels):
            raise UserError("it is compressed and cut off, which loses it all: copy it again")

    @cache
    def read_samples() -> None:
        with library_errors(_NAME), logged_errors("bioread"), file.path.open("rb") as stream:
            # bioread.read in two halves, since the whole fails on a file that is cut off.
            headers.acq_file = stream
            headers._read_data(None)

    def load(channel: Any) -> Floats:
        read_samples()
        return np.asarray(channel.data, dtype=np.float64)

    for channel in channels:
        label, timing = channel.name.strip(), Timing(float(channel.samples_per_second))
        contents.tracks.append(
            Track(
                label, channel.units.strip(), guess_channel(label), timing, partial(load, channel)
            )
        )
    return contents


def _keep_whole_rounds(channels: list[Any], held_bytes: int, notes: list[str]) -> None:
    """Shorten the channels of a cut-off file. Their samples take turns, in a repeating round."""
    if held_bytes >= sum(channel.data_length for channel in channels):
        return
    ticks = math.lcm(*(channel.frequency_divider for channel in channels))
    counts = [ticks // channel.frequency_divider for channel in channels]
    round_bytes = sum(n * channel.sample_size for n, channel in zip(counts, channels, strict=True))
    rounds = held_bytes // round_bytes
    if rounds <= 0:
        raise NoSamplesError("it is cut off before the first sample")
    first = channels[0]
    notes.append(
        f"it is cut off after {rounds * counts[0] / first.samples_per_second:.6g} s of "
        f"{first.point_count / first.samples_per_second:.6g} s: the rest is lost"
    )
    for count, channel in zip(counts, channels, strict=True):
        channel.point_count = min(channel.point_count, rounds * count)
