"""Plays a recording on LSL, confined to loopback. A process of its own, steered through stdin."""

import argparse
import select
import sys
import time
from pathlib import Path

import numpy as np

from affect_teleop.readers.read import read_recording
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.sources.lsl import load_pylsl


def open_outlet(pylsl, source_id, channel, rate_hz):
    info = pylsl.StreamInfo(channel, channel.upper(), 1, rate_hz or 0, "double64", source_id)
    described = info.desc().append_child("channels").append_child("channel")
    described.append_child_value("unit", CHANNELS[channel].unit)
    return pylsl.StreamOutlet(info)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("recording", type=Path)
    parser.add_argument("source_id")
    parser.add_argument("--from-s", type=float, default=0.0)
    parser.add_argument("--speed", type=float, default=1.0)
    parser.add_argument("--burst-s", type=float, help="send this often, stamped when sent")
    arguments = parser.parse_args()
    pylsl = load_pylsl("local")
    signals = read_recording(arguments.recording).signals
    outlets = {
        channel: open_outlet(pylsl, arguments.source_id, channel, signal.rate_hz)
        for channel, signal in signals.items()
    }
    print("ready", flush=True)
    while not all(outlet.have_consumers() for outlet in outlets.values()):
        time.sleep(0.01)
    started_s, position_s = pylsl.local_clock(), arguments.from_s
    origin_s = started_s - position_s
    while True:
        if select.select([sys.stdin], [], [], arguments.burst_s or 0.02)[0]:
            order, seconds = sys.stdin.readline().split()
            if order == "hold":
                time.sleep(float(seconds))
            else:
                origin_s += float(seconds)
        until_s = arguments.from_s + (pylsl.local_clock() - started_s) * arguments.speed
        # Beats first: nothing waits for them, and a pause here is long at 30 times real speed.
        for channel, outlet in sorted(outlets.items(), key=lambda item: item[0] != "ibi"):
            times_s, values = signals[channel].between(position_s, until_s)
            stamps = np.zeros(len(values)) if arguments.burst_s else origin_s + times_s
            for value, stamp in zip(values.tolist(), stamps.tolist(), strict=True):
                outlet.push_sample([value], stamp)
        position_s = until_s


if __name__ == "__main__":
    main()
