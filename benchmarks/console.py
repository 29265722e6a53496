"""The console's frame rate and share of a core in the running demo, on a real X server.

    xvfb-run -s '-screen 0 1920x1080x24' python benchmarks/console.py

Beside it stands a window of the same size that only clears and shows itself 30 times a second.
"""

import os
import statistics
import time

import yaml
from harness import bench, process_use

from affect_teleop.sdl import pygame
from affect_teleop.ui.window import Window
from support.ros import wait_until

SETTLE_S, MEASURE_S, BLANK_FRAMES = 10, 20, 90
CASES = [
    ("experimenter", (1280, 800), "wearable"),
    ("experimenter", (1920, 1080), "laboratory"),
    ("participant", (1920, 1080), "wearable"),
]


def console_cost(view, size, channels):
    """Frames a second, and the share of a core."""
    from diagnostic_msgs.msg import DiagnosticArray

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
    window, before_s = Window("blank", size), time.process_time()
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
