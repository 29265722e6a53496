"""Measures the CPU time and memory of the process that holds the physiology and engagement nodes.

The signals are synthetic, and the cost of making them is included. This works only on Linux::

    python benchmarks/live_cost.py [--model FILE] [--channels laboratory] [--duration S] [--speed X]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from affect_teleop.signals.synthetic import LAB_CHANNELS
from affect_teleop.signals.synthetic.study import write_synthetic_study

_MODULES = [f"affect_teleop.nodes.{name}" for name in ("container", "physiology", "engagement")]
_QUEUES_FILL_S = 65  # memory grows until DDS has kept a minute of samples for late joiners


def cpu_s(pid: int) -> float:
    """The user and system time that the process has used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid: int) -> float:
    """The process's resident memory, with the whole of the libraries that it shares."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def start_nodes(**parameters: object) -> subprocess.Popen[bytes]:
    """Start both nodes in one process, as the launcher does."""
    words = [sys.executable, "-m", *_MODULES, "--ros-args", "--disable-external-lib-logs"]
    words += ["--remap", f"__ns:=/cost_{os.getpid()}"]
    for name, value in parameters.items():
        words += ["--param", f"{name}:={value}"]
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(words, env=os.environ | threads)


def measure(pid: int, duration_s: float) -> None:
    """Print the share of a core that the process takes, and its memory before and after."""
    cpu_before_s, memory_before_mb = cpu_s(pid), resident_mb(pid)
    time.sleep(duration_s)
    share = (cpu_s(pid) - cpu_before_s) / duration_s
    print(f"{share:.1%} of a core; {memory_before_mb:.1f} MB, then {resident_mb(pid):.1f} MB")


def laboratory_model(folder: Path) -> Path:
    """Train a tree on every feature of the nine laboratory channels."""
    labels = write_synthetic_study(folder / "study", people=2, channels=LAB_CHANNELS, epochs=4)
    file = folder / "model.json"
    words = ["train", str(labels), "--target", "engagement", "--method", "tree", "-o", str(file)]
    subprocess.run([sys.executable, "-m", "affect_teleop", *words], check=True)
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", help="default: the demo's, or a tree on every laboratory feature"
    )
    parser.add_argument("--channels", choices=("wearable", "laboratory"), default="wearable")
    parser.add_argument("--duration", type=float, default=60.0)
    parser.add_argument("--speed", type=float, default=1.0, help="faster shows a leak sooner")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or "synthetic"
        if arguments.channels == "laboratory" and not arguments.model:
            model = laboratory_model(Path(folder))
        process = start_nodes(
            synthetic_channels=arguments.channels,
            speed=arguments.speed,
            model=model,
            state_dir=folder,
        )
        try:
            while not Path(folder, "baseline.json").exists():
                if process.poll() is not None:
                    sys.exit("the nodes have ended")
                time.sleep(0.1)
            time.sleep(_QUEUES_FILL_S)
            measure(process.pid, arguments.duration)
        finally:
            process.terminate()
            process.wait()


if __name__ == "__main__":
    main()
