"""CPU time and peak memory of each offline command, on a small, a usual and a tenfold input.

    python benchmarks/commands.py [COMMAND ...]

Each run is a new process, start-up included. A ratio of 10 or less between the last two sizes means
that the cost grows no faster than the input. All inputs are synthetic: wristband recordings,
studies of 10 minutes a person, and the stored drive of the tests, repeated.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.bag.reading import stream_messages
from affect_teleop.bag.writing import BagTopic, BagWriter
from affect_teleop.signals.synthetic.study import write_synthetic_study

STORED_DRIVE = DriveFolder(Path(__file__).parents[1] / "test/fixtures/v1/study/drives/S01/first")


@cache
def recording(minutes):
    folder = Path(f"recording{minutes}")
    write_synthetic_study(folder, people=1, seed=7, epochs=minutes - 3, epoch_s=54)
    return folder / "recordings/S01/day1"


@cache
def study(people):
    return write_synthetic_study(Path(f"study{people}"), people, seed=7)


@cache
def drive(minutes):
    folder = DriveFolder(Path(f"drive{minutes}"))
    shutil.copytree(
        STORED_DRIVE.root, folder.root, ignore=shutil.ignore_patterns("*.mcap", "*.yaml")
    )
    messages = list(stream_messages(STORED_DRIVE, bool, []))
    span_ns = messages[-1].received_ns - messages[0].received_ns + 1
    type_names = {each.role: each.type_name for each in messages}
    bag = BagWriter(folder, lambda role: BagTopic(f"/{role}", type_names[role], ""))
    for shift_ns in range(0, minutes * 60 * 10**9, span_ns):
        for each in messages:
            times_ns = each.received_ns + shift_ns, each.published_ns + shift_ns
            bag.add(each._replace(received_ns=times_ns[0], published_ns=times_ns[1]))
        bag.commit()
    bag.close()
    return folder.root


RECORDINGS = recording, "min", (6, 60, 600)
STUDIES = study, "people", (2, 4, 40)
DRIVES = drive, "min", (2, 20, 200)
COMMANDS = {
    "inspect": ("{}", RECORDINGS),
    "events": ("{} --kind pulses", RECORDINGS),
    "features": ("{}", RECORDINGS),
    "predict": ("starter {}", RECORDINGS),
    "train": ("{} --target engagement -o model.json", STUDIES),
    "evaluate": ("{} --target engagement --protocol person", STUDIES),
    "report": ("{}", DRIVES),
    "export": ("{}", DRIVES),
}


def cost(*words):
    """CPU seconds and peak megabytes."""
    # A child's peak counts its parent's memory at the fork, hence this small go-between.
    program = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], capture_output=True, check=True);"
        "use = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(use.ru_utime + use.ru_stime, use.ru_maxrss / 1000)"
    )
    command = [sys.executable, "-c", program, sys.executable, "-m", "affect_teleop", *words]
    return tuple(map(float, subprocess.check_output(command).split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commands", nargs="*", default=list(COMMANDS))
    names = parser.parse_args().commands
    print("| Command | `--help` | Sizes | CPU s | Ratio | Peak MB | Ratio |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in names:
            line, (make, unit, sizes) = COMMANDS[name]
            costs = [cost(name, *line.format(make(size)).split()) for size in sizes]
            cells = [f"`{name}`", f"{cost(name, '--help')[0]:.2f}"]
            cells.append(f"{', '.join(map(str, sizes))} {unit}")
            for figures, digits in zip(zip(*costs, strict=True), (1, 0), strict=True):
                cells.append(", ".join(f"{figure:.{digits}f}" for figure in figures))
                cells.append(f"{figures[2] / figures[1]:.1f}")
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
