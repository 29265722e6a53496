"""What `doctor` finds on this computer. Nothing here needs ROS, a display or sound."""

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
from affect_teleop.sources.streams import Stream, Wire

_LOOK_S = 1.5
_ROS_PROBE = "import rclpy.utilities as u; print(u.get_rmw_implementation_identifier())"


def report(gamepads: list[str], streams: list[str]) -> str:
    findings = {
        "ROS": [_ros()],
        "Gamepads": gamepads,
        "Serial ports": _serial_ports(),
        "Sound": [_sound()],
        "LSL streams": streams,
    }
    return "\n".join(
        f"{'' if place else title:14}{line}"
        for title, lines in findings.items()
        for place, line in enumerate(lines)
    )


def find_streams(network: str) -> tuple[list[Stream], list[str]]:
    """The streams in sight, and lines about them."""
    try:
        pylsl = load_pylsl(network)
    except UserError as error:
        return [], [str(error)]
    with closing(StreamFinder(pylsl, is_wanted=lambda _: False)) as finder:
        time.sleep(_LOOK_S)
        streams = [connection.stream for connection in finder.connections.values()]
    wider = "" if network == "lan" else " on this computer; --sensor-host HOST looks at another"
    return streams, sorted(map(_stream_line, streams)) or [f"none{wider}"]


def _stream_line(stream: Stream) -> str:
    wires = [Wire(stream, index) for index in range(len(stream.columns))]
    columns = ", ".join(
        f"#{wire.index + 1} {wire.column.label or 'unlabelled'}"
        + (f" = {wire.guess()}" if wire.guess() else "")
        for wire in wires
    )
    rate = f"{stream.rate_hz:g} Hz" if stream.rate_hz else "no rate"
    return f"{stream.name} (type:{stream.type}, source_id:{stream.source_id}), {rate}: {columns}"


def _ros() -> str:
    # In another process, since importing ROS from its wheels starts Python over.
    probe = subprocess.run([sys.executable, "-c", _ROS_PROBE], capture_output=True, text=True)
    if probe.returncode:
        return f"missing: source an installation, or {install_advice('ros')}"
    return f"{os.environ.get('ROS_DISTRO') or 'rclpy'} with {probe.stdout.strip()}"


def _serial_ports() -> list[str]:
    return [
        f"{port.device}: {port.description}"
        + ("" if os.access(port.device, os.R_OK | os.W_OK) else "; to use it, join group dialout")
        for port in sorted(comports())
    ] or ["none"]


def _sound() -> str:
    try:
        start_mixer()
    except (pygame.error, NotImplementedError):
        return "no device, so speech is shown but not heard"
    pygame.mixer.quit()
    return "ready" + ("" if shutil.which("espeak-ng") else "; your own phrases need espeak-ng")
