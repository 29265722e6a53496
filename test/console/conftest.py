import shutil
import subprocess

import pytest

from affect_teleop.console.app import Console
from affect_teleop.console.settings import ConsoleSettings


@pytest.fixture
def open_console():
    """Opens a console, whose `sent` lists what it would publish."""
    consoles = []

    def open_one(**settings):
        sent = []
        consoles.append(Console(ConsoleSettings(**settings), sent.append))
        consoles[-1].sent = sent
        return consoles[-1]

    yield open_one
    for console in consoles:
        console.close()


@pytest.fixture
def desktop(monkeypatch):
    """An X server of its own. Gives xdotool."""
    if not all(map(shutil.which, ("Xvfb", "xdotool", "setxkbmap"))):
        pytest.skip("needs Xvfb, xdotool and setxkbmap")
    words = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"]
    # No socket file: from a network namespace, it would replace that of the user's own display.
    words += ["-nolisten", "unix"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
        yield lambda *words: subprocess.check_output(["xdotool", *words], text=True, timeout=60)
        server.terminate()
