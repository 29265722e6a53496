"""OpenSignals text files from biosignalsplux and BITalino, with the sensors' transfer functions."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from affect_teleop.readers.contents import Contents, RawChannel, Timing, Transfer, loaded
from affect_teleop.readers.files import File, library_errors
from affect_teleop.readers.tables import find_layout, numbers, read_columns
from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.recording import Floats


def _thermistor_c(share: Floats) -> Floats:
    share = np.where((share > 0) & (share < 1), share, np.nan)
    log_ohm = np.log(1e4 * share / (1 - share))
    kelvin: Floats = 1 / (1.12764514e-3 + 2.34282709e-4 * log_ohm + 8.77303013e-8 * log_ohm**3)
    return kelvin - 273.15


# PLUX's functions, from the share of the converter's range, by sensor and family of device.
_UNITS = {"ECG": "mV", "EMG": "mV", "EDA": "uS", "TEMP": "degC"}
_FUNCTIONS: dict[tuple[str, str], Callable[[Floats], Floats]] = {
    ("ECG", "plux"): lambda share: (share - 0.5) * 3.0 / 1.019,
    ("ECG", "bitalino"): lambda share: (share - 0.5) * 3.3 / 1.1,
    ("ECG", "bitalino_rev"): lambda share: (share - 0.5) * 3.3 / 1.1,
    ("EMG", "plux"): lambda share: (share - 0.5) * 3.0,
    ("EMG", "bitalino"): lambda share: (share - 0.5) * 3.3 / 1.008,
    ("EMG", "bitalino_rev"): lambda share: (share - 0.5) * 3.3 / 1.009,
    ("EDA", "plux"): lambda share: share * 3.0 / 0.12,
    ("EDA", "bitalino"): lambda share: 1 / (1 - share),
    ("EDA", "bitalino_rev"): lambda share: share * 3.3 / 0.132,
    ("TEMP", "plux"): _thermistor_c,
    ("TEMP", "bitalino_rev"): lambda share: (share * 3.3 - 0.5) * 100,
}


def read(file: File, rate_hz: float | None) -> Contents:
    contents = Contents()
    with library_errors("an OpenSignals file"):
        by_address = json.loads(file.head[1].lstrip("# "))
        devices = sorted(by_address.items(), key=lambda item: item[1].get("position", 0))
        headings = [name for _, device in devices for name in device["column"]]
        layout = find_layout(file.head, headings)
        columns = iter(read_columns(file, layout, contents.notes))
        for address, device in devices:
            own = [
                numbers(next(columns), name, layout, contents.notes) for name in device["column"]
            ]
            origin = address if len(devices) > 1 else ""
            contents.tracks += _tracks(device, own, origin, contents.notes)
    return contents


def _tracks(device: Any, columns: list[Floats], origin: str, notes: list[str]) -> list[RawChannel]:
    """The analogue channels come last, after a counter and the digital ones."""
    count = len(device["sensor"])
    timing = _timing(columns[0], device, notes)
    tracks = []
    analogue = (device["label"], device["sensor"], device["resolution"][-count:], columns[-count:])
    for label, sensor, bits, values in zip(*analogue, strict=True):
        kind = re.sub("BIT.*", "", sensor).replace("TMP", "TEMP")
        is_converted = device.get("convertedValues") or (np.nan_to_num(values[:1000]) % 1).any()
        unit = _UNITS.get(kind, "") if is_converted else "adc"
        transfer = None if is_converted else _transfer(kind, _family(device, sensor), bits)
        channel = guess_channel(kind) or guess_channel(label)
        tracks.append(
            RawChannel(label, unit, channel, timing, loaded(values), transfer, origin, sensor)
        )
    return tracks


def _family(device: Any, sensor: str) -> str:
    if not device["device"].startswith("bitalino"):
        return "plux"
    is_first_model = device["device"] == "bitalino" and not sensor.endswith("REV")
    return "bitalino" if is_first_model else "bitalino_rev"


def _transfer(kind: str, family: str, bits: int) -> Transfer | None:
    function = _FUNCTIONS.get((kind, family))
    return Transfer(_UNITS[kind], lambda counts: function(counts / 2**bits)) if function else None


def _timing(counter: Floats, device: Any, notes: list[str]) -> Timing:
    """The counter wraps round, and skips the samples that the radio lost."""
    rate_hz = float(device["sampling rate"])
    wrap = 16 if device["device"].startswith("bitalino") else 2**16
    steps = np.diff(counter)
    odd = np.flatnonzero(steps != 1)
    steps[odd] = np.fmax(np.where(steps[odd] < 0, steps[odd] % wrap, steps[odd]), 1)
    lost = int(steps[odd].sum()) - len(odd)
    if not lost:
        return Timing(rate_hz)
    notes.append(f"its counter skips {lost} samples, which are left as gaps")
    return Timing(rate_hz, stamps_s=np.concatenate([[0.0], np.cumsum(steps)]) / rate_hz)
