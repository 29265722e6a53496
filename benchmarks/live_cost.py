"""CPU and memory of the physiology and engagement nodes while they run at real speed. Linux only.

python benchmarks/live_cost.py [--model FILE] [--channels laboratory] [--duration S] [--speed X]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from affect_teleop.graph.plan import network_environment
from affect_teleop.signals.synthetic import LAB_CHANNELS
from affect_teleop.signals.synthetic.study import write_synthetic_study

_QUEUES_FILL_S = 65  # DDS keeps the last minute of samples for a late recorder


def cpu_s(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mb(process: subprocess.Popen[bytes]) -> float:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def start(node: str, **parameters: object) -> subprocess.Popen[bytes]:
    words = [sys.executable, "-m", f"affect_teleop.nodes.{node}", "--ros-args"]
    words += ["--disable-external-lib-logs", "--remap", f"__ns:=/cost_{os.getpid()}"]
    for name, value in parameters.items():
        words += ["--param", f"{name}:={value}"]
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # as the launcher sets them
    return subprocess.Popen(words, env=os.environ | network_environment("local") | threads)


def measure(nodes: dict[str, subprocess.Popen[bytes]], duration_s: float) -> None:
    before = {name: (cpu_s(process), memory_mb(process)) for name, process in nodes.items()}
    time.sleep(duration_s)
    shares = {name: (cpu_s(nodes[name]) - before[name][0]) / duration_s for name in nodes}
    for name, process in nodes.items():
        memory = f"{before[name][1]:.1f} MB, then {memory_mb(process):.1f} MB"
        print(f"{name:11} {shares[name]:6.1%} of a core  {memory}")
    print(f"{'both':11} {sum(shares.values()):6.1%}")


def laboratory_model(folder: Path) -> Path:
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
        is_laboratory = arguments.channels == "laboratory"
        model = arguments.model or (
            laboratory_model(Path(folder)) if is_laboratory else "synthetic"
        )
        source = {"synthetic_channels": arguments.channels, "speed": arguments.speed}
        nodes = {
            "physiology": start("physiology", **source),
            "engagement": start("engagement", model=model, state_dir=folder),
        }
        try:
            while not Path(folder, "baseline.json").exists():
                if any(process.poll() is not None for process in nodes.values()):
                    sys.exit("a node has ended")
                time.sleep(0.1)
            time.sleep(_QUEUES_FILL_S)
            measure(nodes, arguments.duration)
        finally:
            for process in nodes.values():
                process.terminate()
                process.wait()


if __name__ == "__main__":
    main()
