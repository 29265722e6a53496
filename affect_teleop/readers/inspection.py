"""What is in a recording, as the file has it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from affect_teleop.errors import error_context
from affect_teleop.readers.contents import RawChannel
from affect_teleop.readers.mapping import channel_of
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import check_options, find_signals, open_contents


@dataclass(frozen=True)
class Listing:
    name: str | None  # our channel
    source: str
    rate_hz: float | None
    unit: str
    samples: int
    first: float | None
    mean: float | None  # of the samples that are not missing
    origin: str  # its file, sheet or stream, where there are several
    alias: str


def inspect_recording(path: Path, options: ReadOptions) -> tuple[list[Listing], list[str]]:
    """Every track, and notes. What would stop another command is only a note here."""
    check_options(options)
    with error_context(path):
        contents = open_contents(path, options.rate_hz)
        names = channel_of(contents.tracks, options.channels)
        listings = [
            _listing(track, names.get(place), options)
            for place, track in enumerate(contents.tracks)
        ]
    find_signals(contents, dict.fromkeys(names.values()), replace(options, optional=names.values()))
    return listings, list(dict.fromkeys(contents.notes))


def _listing(track: RawChannel, name: str | None, options: ReadOptions) -> Listing:
    values = track.load()
    is_known = np.isfinite(values)
    rate_hz = track.declared_rate_hz or track.timing.rate_hz
    return Listing(
        name=name,
        source=track.label,
        rate_hz=rate_hz or (options.rate_hz if track.timing.stamps_s is None else None),
        unit=track.unit,
        samples=len(values),
        first=float(values[0]) if is_known[:1].any() else None,
        mean=float(values.mean(where=is_known)) if is_known.any() else None,
        origin=track.origin,
        alias=track.alias,
    )
