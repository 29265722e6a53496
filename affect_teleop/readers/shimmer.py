"""Shimmer's Consensys exports, which are tables that give some signals in several forms."""

import re
from dataclasses import replace

from affect_teleop.readers import tables as delimited
from affect_teleop.readers.contents import Contents, RawChannel
from affect_teleop.readers.files import File

# A form of a signal, and the one that is used instead if the file has it too.
_BETTER_FORMS = (("Resistance", "Conductance"), ("Accel_WR", "Accel_LN"), ("_UNCAL", "_CAL"))
_LEAD = re.compile(r"ECG_(L[LA]|Vx)[-_]")


def read(file: File, rate_hz: float | None) -> Contents:
    contents = delimited.read(file, rate_hz)
    labels = {track.label for track in contents.tracks}
    for place, track in enumerate(contents.tracks):
        has_better_form = any(
            worse in track.label and track.label.replace(worse, better) in labels
            for worse, better in _BETTER_FORMS
        )
        contents.tracks[place] = _as_measured(track, place, has_better_form)
    return contents


def _as_measured(track: RawChannel, place: int, has_better_form: bool) -> RawChannel:
    is_of_the_circuit_board = re.search("Temperature_BMP", track.label)
    # Uncalibrated skin counts hold the range of the amplifier in their top bits.
    is_raw = track.label.endswith("_UNCAL") and track.channel not in ("ecg", "ppg")
    if has_better_form or is_of_the_circuit_board or is_raw:
        return replace(track, channel=None)
    return replace(track, alias=f"ECG {place + 1}") if _LEAD.search(track.label) else track
