"""What `doctor` finds on this computer. It works without ROS, a display or sound."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing

from serial.tools.list_ports import comports

from affect_teleop.errors import UserError, install_advice
from affect_teleop.sdl import pygame, start_mixer
from affect_teleop.sources.lsl import StreamFinder, load_pylsl
from affect_teleop.sources.streams import Stream, columns_of

_SEARCH_S = 1.5
_ROS_PROBE = "import rclpy.utilities as u; print(u.get_rmw_implementation_identifier())"
_TITLE_WIDTH = 14


def report(gamepad_lines: list[str], stream_lines: list[str]) -> str:
    """The findings about ROS, gamepads, serial ports, sound and LSL streams."""
    findings = {
        "ROS": [_ros()],
        "Gamepads": gamepad_lines,
        "Serial ports": _serial_ports(),
        "Sound": [_sound()],
        "LSL streams": stream_lines,
    }
    next_line = "\n" + " " * _TITLE_WIDTH
    return "\n".join(
        title.ljust(_TITLE_WIDTH) + next_line.join(lines) for title, lines in findings.items()
    )


def find_streams(network: str) -> tuple[list[Stream], list[str]]:
    """The LSL streams in sight, and the lines that report them."""
    try:
        pylsl = load_pylsl(network)
    except UserError as error:
        return [], [str(error)]
    with closing(StreamFinder(pylsl, is_wanted=lambda _: False)) as finder:
        time.sleep(_SEARCH_S)
        streams = [connection.stream for connection in finder.connections.values()]
    if streams:
        return streams, sorted(map(_stream_line, streams))
    if network == "lan":
        return [], ["none"]
    return [], ["none on this computer; --sensor-host HOST looks at another"]


def _stream_line(stream: Stream) -> str:
    columns = []
    for column in columns_of(stream):
        text = f"#{column.index + 1} {column.label or 'unlabelled'}"
        channel = column.guess()
        columns.append(f"{text} = {channel}" if channel else text)
    rate = f"{stream.rate_hz:g} Hz" if stream.rate_hz else "no rate"
    identity = f"{stream.name} (type:{stream.type}, source_id:{stream.source_id})"
    return f"{identity}, {rate}: {', '.join(columns)}"


def _ros() -> str:
    # This runs in another process, because importing ROS from its wheels restarts Python.
    probe = subprocess.run([sys.executable, "-c", _ROS_PROBE], capture_output=True, text=True)
    if probe.returncode:
        return f"missing: source an installation, or {install_advice('ros')}"
    return f"{os.environ.get('ROS_DISTRO') or 'rclpy'} with {probe.stdout.strip()}"


def _serial_ports() -> list[str]:
    lines = []
    for port in sorted(comports()):
        is_accessible = os.access(port.device, os.R_OK | os.W_OK)
        advice = "" if is_accessible else "; to use it, join group dialout"
        lines.append(f"{port.device}: {port.description}{advice}")
    return lines or ["none"]


def _sound() -> str:
    try:
        start_mixer()
    except (pygame.error, NotImplementedError):
        return "no device, so speech is shown but not heard"
    pygame.mixer.quit()
    return "ready" if shutil.which("espeak-ng") else "ready; your own phrases need espeak-ng"
