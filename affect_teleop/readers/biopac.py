"""Biopac's AcqKnowledge files."""

import math
import struct
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from affect_teleop.errors import UserError, import_extra
from affect_teleop.readers.contents import Contents, NoSamplesError, RawChannel, Timing
from affect_teleop.readers.files import File, library_errors, logged_errors
from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.recording import Floats

_NAME = "an AcqKnowledge file"


def read(file: File, rate_hz: float | None) -> Contents:
    bioread = import_extra("bioread", extra="formats", purpose=f"reading {_NAME}")
    contents = Contents()
    with library_errors(_NAME), logged_errors("bioread"), file.path.open("rb") as stream:
        reader = bioread.reader.Reader(stream)
        # This reads the headers. The markers after the samples may be lost or unreadable, which
        # fails bioread.read_headers, and a compressed file cannot be streamed.
        with suppress(struct.error, ValueError, TypeError):
            reader.stream()
        if reader.datafile is None:
            raise ValueError("its header cannot be read")
        channels = reader.datafile.channels
        if not reader.is_compressed:
            held_bytes = file.path.stat().st_size - reader.data_start_offset
            _keep_whole_rounds(channels, held_bytes, contents.notes)
        elif len(reader.channel_compression_headers) < len(channels):
            raise UserError("it is compressed and cut off, which loses it all: copy it again")

    @cache
    def with_samples() -> Any:
        with library_errors(_NAME), logged_errors("bioread"), file.path.open("rb") as stream:
            if reader.is_compressed:
                return bioread.read(stream).channels
            reader.acq_file = stream
            chunks = [[each.buffer for each in chunk] for chunk in reader.stream()]
        for channel, parts in zip(channels, zip(*chunks, strict=True), strict=True):
            channel.raw_data = np.concatenate(parts)
        return channels

    def load(index: int) -> Floats:
        return np.asarray(with_samples()[index].data, dtype=np.float64)

    for index, channel in enumerate(channels):
        label, unit = channel.name.strip(), channel.units.strip()
        timing = Timing(float(channel.samples_per_second))
        contents.tracks.append(
            RawChannel(label, unit, guess_channel(label, unit), timing, partial(load, index))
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
