"""Counts how often real EDA without a unit is refused, as conductance and turned into resistance.

    python benchmarks/skin_units.py DATA

Conductance should never be refused, and resistance always. Each signal is tried whole as a file,
as a live stream for its first 30 minutes, and with every five minutes as a file of their own. The
rule was chosen on the first six sets, the example files and synthetic conductance. The last two
sets took no part in that.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording, values_in_our_unit
from affect_teleop.readers.reader import RawChannel, Timing
from affect_teleop.signals.eda_shape import resistance_reason
from affect_teleop.sources.streams import UnitConverter
from affect_teleop.text_table import text_table

# The recordings of each set, and the options that give each of their EDA signals in µS.
SETS = {
    "affect/cogwear/recordings/*": [ReadOptions(units="eda=uS")],
    "affect/drivedb/recordings/*": [
        ReadOptions(f"eda={site} GSR", units="eda=uS") for site in ("foot", "hand")
    ],
    "affect/esports/recordings/*/*": [ReadOptions(units="eda=ohm")],
    "affect/noneeg/recordings/*": [ReadOptions(units="eda=uS")],
    "affect/stress_predict/recordings/*": [ReadOptions()],
    "affect/wearable_stress/recordings/*": [ReadOptions()],
    "affect/mouse_stress/recordings/*": [ReadOptions("eda=dryness", units="eda=kohm")],
    "signals/wrist_pulse/recordings/*": [ReadOptions()],
}
LIVE_S = 1800
LIVE_BATCH_S = 4
PART_S = 300


def file_reason(values, rate_hz):
    """Why a file with these values and no unit is refused, or "" if it is not."""
    try:
        values_in_our_unit(RawChannel("gsr", values, Timing(rate_hz)), "eda", ReadOptions(), [])
    except UserError as error:
        return str(error)
    return ""


def live_refusal_s(values, rate_hz):
    """When a stream of these values is first refused for its shape, or None if it never is."""
    converter = UnitConverter("eda", "", None)
    batch_size = round(LIVE_BATCH_S * rate_hz)
    for first in range(0, min(len(values), int(LIVE_S * rate_hz)), batch_size):
        batch = values[first : first + batch_size]
        converter.convert((first + np.arange(len(batch))) / rate_hz, batch, [])
        if converter.fault == resistance_reason():
            return first / rate_hz
    return None


def count_refusals(signals):
    """The figures of one set, by their headings."""
    counts = Counter()
    delays_s = []
    for signal in signals:
        eda_us, rate_hz = signal.values, signal.rate_hz
        eda_mohm = 1 / np.where(eda_us > 0, eda_us, np.nan)
        reason = file_reason(eda_us, rate_hz)
        counts["signals"] += 1
        counts["µS, for shape"] += reason == resistance_reason()
        counts["µS, for size"] += reason not in ("", resistance_reason())
        counts["kΩ"] += bool(file_reason(1000 * eda_mohm, rate_hz))
        counts["MΩ"] += bool(file_reason(eda_mohm, rate_hz))
        counts["live µS"] += live_refusal_s(eda_us, rate_hz) is not None
        delay_s = live_refusal_s(eda_mohm, rate_hz)
        counts["live MΩ"] += delay_s is not None
        if delay_s is not None:
            delays_s.append(delay_s)
        part_size = round(PART_S * rate_hz)
        for first in range(0, len(eda_us) - part_size + 1, part_size):
            reason = file_reason(eda_us[first : first + part_size], rate_hz)
            counts["5 min parts"] += 1
            counts["of those, for shape"] += reason == resistance_reason()
    return {**counts, "live MΩ after, median s": round(np.median(delays_s))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rows = []
    for pattern, all_options in SETS.items():
        figures = count_refusals(
            read_recording(path, replace(options, wanted=["eda"])).signals["eda"]
            for path in sorted(data.glob(pattern))
            for options in all_options
            if path.suffix != ".dat"  # a WFDB record is read by its header
        )
        rows.append([pattern.split("/")[1], *map(str, figures.values())])
    print(text_table([["set", *figures], *rows], numbers_from=1))


if __name__ == "__main__":
    main()
