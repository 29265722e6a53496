"""Measures the CPU time and peak memory of reading a recording, beside the format's own library.

    python benchmarks/reading.py [--hours 1 10] [--formats edf csv ...] [--acq FILE]

Our time includes all checks and the conversion of units. The files are synthetic, with ECG, PPG and
EDA at 250 Hz. The workbook has them at 4 Hz, and the E4 export has PPG at 64 Hz and EDA at 4 Hz.
Nothing writes AcqKnowledge files, so that format is timed on one that you give.
"""

import argparse
import struct
import tempfile
import time
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import bioread
import edfio
import numpy as np
import openpyxl
import pandas as pd
import pyxdf
import wfdb

from affect_teleop.readers.read import read_recording

RATE_HZ = 250
UNITS = {"ECG": "mV", "PPG": "NU", "EDA": "uS"}


def table(hours, rate_hz=RATE_HZ):
    """A column of times, and three noisy signals."""
    times_s = np.arange(int(hours * 3600 * rate_hz)) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.05, len(times_s))
    waves = {"ECG": np.sin(7 * times_s), "PPG": np.cos(7 * times_s), "EDA": 5 + 0 * times_s}
    return pd.DataFrame({"time_s": times_s} | {n: (w + noise).round(4) for n, w in waves.items()})


def write_edf(path, hours):
    waves = table(hours)
    signals = [
        edfio.EdfSignal(waves[name].to_numpy(), RATE_HZ, label=name, physical_dimension=unit)
        for name, unit in UNITS.items()
    ]
    edfio.Edf(signals).write(path)


def write_wfdb(path, hours):
    values = table(hours)[list(UNITS)].to_numpy()
    units, names = list(UNITS.values()), list(UNITS)
    wfdb.wrsamp(path.stem, RATE_HZ, units, names, values, fmt=["16"] * 3, write_dir=path.parent)


def write_e4(path, hours):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, column, rate_hz in (("BVP", "PPG", 64), ("EDA", "EDA", 4)):
            samples = table(hours, rate_hz)[column].to_csv(index=False, header=False)
            archive.writestr(f"{name}.csv", f"1700000000.0\n{rate_hz}\n{samples}")


def read_e4(path):
    with zipfile.ZipFile(path) as archive:
        return [pd.read_csv(archive.open(n), skiprows=2, header=None) for n in archive.namelist()]


def write_xdf(path, hours):
    def chunk(tag, content):
        return struct.pack("<BIHI", 4, len(content) + 6, tag, 1) + content

    labels = "".join(f"<channel><label>{name}</label></channel>" for name in UNITS)
    header = (
        f"<info><name>lab</name><channel_count>3</channel_count><nominal_srate>{RATE_HZ}"
        "</nominal_srate><channel_format>float32</channel_format>"
        f"<desc><channels>{labels}</channels></desc></info>"
    )
    waves = table(hours)
    samples = np.zeros(len(waves), [("stamp_bytes", "u1"), ("stamp", "<f8"), ("values", "<f4", 3)])
    samples["stamp_bytes"] = 8
    samples["stamp"] = waves["time_s"]
    samples["values"] = waves[list(UNITS)]
    with path.open("wb") as file:
        file.write(b"XDF:" + chunk(2, header.encode()))
        for second in samples.reshape(-1, RATE_HZ):
            file.write(chunk(3, struct.pack("<BI", 4, RATE_HZ) + second.tobytes()))
        file.write(chunk(6, b"<info></info>"))


def read_xlsx(path):
    return list(openpyxl.load_workbook(path, read_only=True).active.values)


# The file's name, how to write it, and how its own library reads it.
FORMATS = {
    "edf": ("r.edf", write_edf, lambda path: [s.data for s in edfio.read_edf(path).signals]),
    "wfdb": ("r.hea", write_wfdb, lambda p: wfdb.rdrecord(p.with_suffix(""), smooth_frames=False)),
    "csv": ("r.csv", lambda path, hours: table(hours).to_csv(path, index=False), pd.read_csv),
    "e4": ("r.zip", write_e4, read_e4),
    "xdf": ("r.xdf", write_xdf, pyxdf.load_xdf),
    "xlsx": ("r.xlsx", lambda path, hours: table(hours, 4).to_excel(path, index=False), read_xlsx),
}


def cpu_s(read, path):
    started_s = time.process_time()
    read(path)
    return time.process_time() - started_s


def compare(name, length, path, library):
    """Print a row of the table, from the fastest of up to ten alternating runs."""
    pairs = [(cpu_s(read_recording, path), cpu_s(library, path))]
    for _ in range(min(9, int(3 / sum(pairs[0])))):
        pairs.append((cpu_s(read_recording, path), cpu_s(library, path)))
    ours_s, theirs_s = np.min(pairs, axis=0)
    peak = "-"
    if name not in ("xdf", "xlsx"):  # tracing slows their pure Python down tenfold
        tracemalloc.start()
        read_recording(path)
        peak = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"
        tracemalloc.stop()
    ratio = ours_s / theirs_s
    print(
        f"| {name} | {length} | {ours_s:.3f} | {theirs_s:.3f} | {ratio:.2f} | {peak} |", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--acq", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Format | Length | Ours, s | Library, s | Ratio | Our peak, MB |\n" + "|---" * 6 + "|")
    for name in arguments.formats:
        file_name, write, library = FORMATS[name]
        for hours in arguments.hours:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder, file_name), hours)
                compare(name, f"{hours:g} h", Path(folder, file_name), library)
    if arguments.acq:
        compare("acq", "given", arguments.acq, lambda p: [c.data for c in bioread.read(p).channels])


if __name__ == "__main__":
    main()
