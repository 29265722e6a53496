"""How often real skin without a unit is refused: as conductance, and turned into resistance."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.readers.contents import RawChannel, Timing, loaded
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording
from affect_teleop.readers.scaling import RESISTANCE_REFUSAL, scaled_values
from affect_teleop.sources.streams import Converter

SETS = {
    "affect/cogwear/recordings/*": [ReadOptions(units={"eda": "uS"})],
    "affect/drivedb/recordings/*": [
        ReadOptions({"eda": f"{site} GSR"}, {"eda": "uS"}) for site in ("foot", "hand")
    ],
    "affect/esports/recordings/*/*": [ReadOptions(units={"eda": "ohm"})],
    "affect/noneeg/recordings/*": [ReadOptions(units={"eda": "uS"})],
    "affect/stress_predict/recordings/*": [ReadOptions()],
    "affect/wearable_stress/recordings/*": [ReadOptions()],
    "affect/mouse_stress/recordings/*": [ReadOptions({"eda": "dryness"}, {"eda": "kohm"})],
    "signals/wrist_pulse/recordings/*": [ReadOptions()],
}
LIVE_S = 1800
PART_S = 300


def file_refusal(values, rate_hz):
    try:
        scaled_values(
            RawChannel("gsr", "", "eda", Timing(rate_hz), loaded(values)), "eda", ReadOptions(), []
        )
    except UserError as error:
        return str(error)
    return ""


def live_refusal_s(values, rate_hz):
    """When a stream is first refused by its shape; NaN if it is not."""
    converter, count = Converter("eda", "", None), round(4 * rate_hz)
    for first in range(0, min(len(values), int(LIVE_S * rate_hz)), count):
        part = values[first : first + count]
        converter.convert((first + np.arange(len(part))) / rate_hz, part, [])
        if converter.fault == RESISTANCE_REFUSAL:
            return first / rate_hz
    return np.nan


def part_refusals(values, rate_hz):
    """For each whole part of a signal, whether it is refused by its shape as a file of its own."""
    count = round(PART_S * rate_hz)
    return [
        file_refusal(values[first : first + count], rate_hz) == RESISTANCE_REFUSAL
        for first in range(0, len(values) - count + 1, count)
    ]


def measure(skin):
    skin_us, rate_hz = skin.values, skin.rate_hz
    skin_mohm = 1 / np.where(skin_us > 0, skin_us, np.nan)
    as_it_is = file_refusal(skin_us, rate_hz)
    parts = part_refusals(skin_us, rate_hz)
    return (
        as_it_is == RESISTANCE_REFUSAL,
        as_it_is not in ("", RESISTANCE_REFUSAL),
        bool(file_refusal(1000 * skin_mohm, rate_hz)),
        bool(file_refusal(skin_mohm, rate_hz)),
        live_refusal_s(skin_us, rate_hz),
        live_refusal_s(skin_mohm, rate_hz),
        sum(parts),
        len(parts),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print(
        "| Set | Signals | µS, by shape | µS, by size | kΩ | MΩ | Live µS | Live MΩ | After, s "
        "| 5 min of µS, by shape |"
    )
    print("|---" * 10 + "|")
    for pattern, readings in SETS.items():
        rows = np.array(
            [
                measure(read_recording(path, replace(options, wanted=["eda"])).signals["eda"])
                for path in sorted(data.glob(pattern))
                for options in readings
                if path.suffix != ".dat"
            ]
        )
        counts = [*rows[:, :4].sum(axis=0), *np.isfinite(rows[:, 4:6]).sum(axis=0)]
        figures = " | ".join(f"{each:.0f}" for each in (*counts, np.nanmedian(rows[:, 5])))
        parts = f"{rows[:, 6].sum():.0f} of {rows[:, 7].sum():.0f}"
        print(f"| {pattern.split('/')[1]} | {len(rows)} | {figures} | {parts} |", flush=True)


if __name__ == "__main__":
    main()
