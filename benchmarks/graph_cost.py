"""Processes, memory and idle CPU of the default graph without its console. Linux only.

    python benchmarks/graph_cost.py [--duration S] [name:=value ...]

The robot stands still, and the synthetic operator is being estimated. Memory is the proportional
set size (PSS), which counts a library that several processes share only once. Most of the CPU time
goes on waking up, which costs more on a virtual machine than on a real one.
"""

import argparse
import re
import time
from pathlib import Path

from harness import bench, process_use

from affect_teleop.text_table import text_table
from support.ros import wait_until

SETTLING_S = 10


def proportional_mb(pid):
    return int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", type=float, default=30.0)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    with bench() as (ros, _):
        started_s = time.monotonic()
        words = ("console:=false", "scripted_driver:=false", *arguments.words)
        launcher = ros.start_command("run", *words)
        wait_until(lambda: "is connected" in launcher.output and "stop:" in launcher.output, 60)
        print(f"The robot is connected {time.monotonic() - started_s:.1f} s after the launch.")
        time.sleep(SETTLING_S)
        names = {launcher.pid: ["launcher"]}
        for node, pid in launcher.nodes().items():
            names.setdefault(pid, []).append(node)
        before_s = {pid: process_use(pid)[0] for pid in names}
        time.sleep(arguments.duration)
        shares = {pid: (process_use(pid)[0] - before_s[pid]) / arguments.duration for pid in names}
        memory_mb = {pid: proportional_mb(pid) for pid in names}
    rows = [("+".join(names[pid]), memory_mb[pid], shares[pid]) for pid in names]
    rows.append((f"all {len(names)}", sum(memory_mb.values()), sum(shares.values())))
    cells = [[name, f"{megabytes:.0f}", f"{share:.1%}"] for name, megabytes, share in rows]
    print(text_table([["process", "MB", "of a core"], *cells], numbers_from=1))


if __name__ == "__main__":
    main()
