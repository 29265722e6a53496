"""Time from each fault, at full speed, until the emulator has read a whole stop command."""

import argparse
import contextlib
import random
import statistics
import time

from harness import bench

# isort: split
from support import faults
from support.hosts import Link, can_make_hosts
from support.rig import PadHand, Rig, SplitRig


def measure_s(rig, fault):
    rig.drive(stick=fault.stick)
    time.sleep(random.uniform(0.2, 0.4))  # any phase of the timers
    stop_s = faults.time_to_stop_s(rig, fault)
    fault.mend(rig)
    return stop_s


def report(fault, times_s):
    limit = f"{fault.limit_s * 1000:.0f}" if fault.limit_s else "link"
    median_ms, worst_ms = statistics.median(times_s) * 1000, max(times_s) * 1000
    print(f"| {fault.name} | {limit} | {median_ms:.0f} | {worst_ms:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = range(parser.parse_args().repeats)
    print("| Fault | Limit, ms | Median | Worst |\n|---|---|---|---|")
    with bench() as (ros, wire):
        rig = Rig(ros, wire)
        for fault in faults.RECOVERABLE:
            report(fault, [measure_s(rig, fault) for _ in repeats])
    with bench() as (ros, wire):
        rig = Rig(ros, wire, hand=PadHand(ros))
        report(faults.UNPLUGGED, [measure_s(rig, faults.UNPLUGGED) for _ in repeats])
    for fault, parameters in faults.LASTING_FAULTS.items():
        times_s = []
        for _ in repeats:
            with bench() as (ros, wire):
                config = ros.folder / "config.yaml"
                config.write_text(parameters)
                times_s.append(measure_s(Rig(ros, wire, f"config:={config}"), fault))
        report(fault, times_s)
    for fault in faults.ENDINGS:
        times_s = []
        for _ in repeats:
            with bench() as (ros, wire):
                times_s.append(measure_s(Rig(ros, wire, "adapt:=false"), fault))
        report(fault, times_s)
    if not can_make_hosts():
        print("The network faults need root and iproute2.")
        return
    with contextlib.closing(Link()) as link, bench() as (ros, wire):
        rig = SplitRig(ros, wire, link)
        for fault in faults.NETWORK_FAULTS:
            report(fault, [measure_s(rig, fault) for _ in repeats])


if __name__ == "__main__":
    main()
