"""Measures the console's frame rate and share of a core in the running demo.

    xvfb-run -s '-screen 0 1920x1080x24' python benchmarks/console.py

For comparison, it also measures a blank window of the same size that is redrawn as often.
"""

import os
import statistics
import time

import yaml
from harness import bench, process_use

# isort: split
from diagnostic_msgs.msg import DiagnosticArray

from affect_teleop.sdl import pygame
from affect_teleop.ui.window import Window
from support.ros import wait_until

SETTLE_S = 10
MEASURE_S = 20
BLANK_FRAMES = 90
CASES = [
    ("experimenter", (1280, 800), "wearable"),
    ("experimenter", (1920, 1080), "laboratory"),
    ("participant", (1920, 1080), "wearable"),
]


def console_cost(view, size, channels):
    """The console's frames a second, and its share of a core."""
    with bench() as (ros, _):
        parameters = {
            "/**/console": {"ros__parameters": {"view": view, "width": size[0], "height": size[1]}},
            "/**/physiology": {"ros__parameters": {"synthetic_channels": channels}},
        }
        config = ros.folder / "console.yaml"
        config.write_text(yaml.safe_dump(parameters))
        reports = ros.listen(DiagnosticArray, "/diagnostics")
        demo = ros.start_command("demo", f"config:={config}")
        pid = wait_until(lambda: demo.nodes().get("console"), what="the console")
        time.sleep(SETTLE_S)
        reports.clear()
        before_s = process_use(pid)[0]
        time.sleep(MEASURE_S)
        share = (process_use(pid)[0] - before_s) / MEASURE_S
        values = [each for report in reports for each in report.status[0].values]
    return statistics.mean(float(v.value) for v in values if v.key == "frame_rate_hz"), share


def blank_cost(size):
    """The share of a core that a blank window needs."""
    window = Window("blank", size)
    before_s = time.process_time()
    for _ in range(BLANK_FRAMES):
        window.events()
        window.canvas().surface.fill("white")
        pygame.display.flip()
    share = (time.process_time() - before_s) * 30 / BLANK_FRAMES
    window.close()
    return share


def main():
    os.environ["SDL_VIDEODRIVER"] = "x11"
    print("| View | Window | Channels | Frames/s | Share of a core | Blank window |")
    print("|---|---|---|---|---|---|")
    for view, size, channels in CASES:
        rate_hz, share = console_cost(view, size, channels)
        print(
            f"| {view} | {size[0]} × {size[1]} | {channels} | {rate_hz:.1f} | {share:.0%} "
            f"| {blank_cost(size):.1%} |"
        )


if __name__ == "__main__":
    main()
