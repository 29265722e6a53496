"""Time from each fault, at full speed, until the emulator has read a whole stop command.

This is the real graph, driving the emulated Pioneer at 9600 baud. A stop takes 19 ms on the line,
and may have to wait as long for the repeat of a speed that is already on its way. For a bump or an
obstacle, the time begins with the packet that reports it. The network faults need root.
"""

import argparse
import contextlib
import random
import statistics
import time

from harness import bench

# isort: split
from support import faults
from support.hosts import Link, can_make_hosts
from support.rig import ENABLE, PadHand, Rig, SplitRig


def measure_s(rig, fault):
    rig.drive(stick=fault.stick)
    # The bridge repeats a speed every 0.1 s from its last change. A change at a random moment gives
    # those repeats any phase against the robot's own reports.
    forward, left = fault.stick
    time.sleep(random.uniform(0.0, 0.1))
    for share in (0.9, 1.0):
        rig.hand.set(ENABLE, forward=share * forward, left=share * left)
        time.sleep(0.05)
    time.sleep(random.uniform(0.2, 0.4))  # any phase of the other timers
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
