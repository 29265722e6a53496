"""Film the demo as docs/images/demo.gif. Needs Xvfb, and takes two minutes."""

import os
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image, ImageGrab

DURATION_S, EVERY_S, SHOWN_MS = 108, 1.0, 160
SIZE = (896, 560)

screen = subprocess.Popen(
    ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"],
    stdout=subprocess.PIPE,
)
display = f":{int(screen.stdout.readline())}"
demo = subprocess.Popen(
    [sys.executable, "-m", "affect_teleop", "demo", "speech:=false"],
    env=os.environ | {"DISPLAY": display},
)
try:
    time.sleep(5)
    frames = []
    for _ in range(round(DURATION_S / EVERY_S)):
        next_s = time.monotonic() + EVERY_S
        frames.append(ImageGrab.grab(xdisplay=display).resize(SIZE, Image.Resampling.LANCZOS))
        time.sleep(max(next_s - time.monotonic(), 0))
finally:
    for process in (demo, screen):
        process.terminate()
        process.wait()

# One palette for all frames, so that only what changes is stored.
sheet = Image.new("RGB", (SIZE[0], SIZE[1] * len(frames[::10])))
for row, frame in enumerate(frames[::10]):
    sheet.paste(frame, (0, SIZE[1] * row))
palette = sheet.quantize(96, Image.Quantize.MAXCOVERAGE)
first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
target = Path(__file__).parents[1] / "docs" / "images" / "demo.gif"
first.save(target, save_all=True, append_images=rest, duration=SHOWN_MS, loop=0, optimize=True)
