"""Loads pylsl, with its discovery confined to this machine and those that the user names."""

import os
import re
import socket
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError, import_extra
from affect_teleop.settings import require

# Lists need their braces, or liblsl takes them as empty. With the scope `machine` it sends no
# multicast or broadcast, and asks each known peer directly, on UDP ports 16572 to 16603.
_CONFINED_CONFIG = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
Interfaces = {127.0.0.1}
[log]
level = -3
[lab]
"""
_UPGRADE = "run pip install --upgrade pylsl"
_USUAL_CONFIGS = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")
_is_configured = False


def load_pylsl(network: str, sensor_host: str = "") -> Any:
    """liblsl reads its configuration once, so the first call in a process decides."""
    global _is_configured
    peers = ", ".join(["127.0.0.1", *map(_address, sensor_host.replace(",", " ").split())])
    try:
        pylsl = import_extra("pylsl", extra="lsl", purpose="Lab Streaming Layer")
        version = tuple(map(int, pylsl.__version__.split(".")[:2]))
        require(version >= (1, 20), f"pylsl {pylsl.__version__} is too old: {_UPGRADE}")
        if not _is_configured and (sensor_host or network != "lan"):
            lab = f"KnownPeers = {{{peers}}}\n{_session_line()}"
            pylsl.set_config_content(_CONFINED_CONFIG + lab)
        _is_configured = True
    except RuntimeError as error:  # pylsl finds no liblsl, or one that is too old
        raise UserError(
            f"Lab Streaming Layer needs liblsl 1.17.7 or later ({str(error).splitlines()[0]}): "
            f"{_UPGRADE}"
        ) from error
    return pylsl


def _address(host: str) -> str:
    """liblsl would pass over a name that it cannot resolve, without a word."""
    try:
        return socket.gethostbyname(host)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"the sensor's computer {host!r} is unknown: give its name or its IPv4 address alone, "
            "as in --sensor-host 192.168.1.20"
        ) from error


def _session_line() -> str:
    """From the lab's own configuration, since streams of another session cannot be found."""
    for name in (os.environ.get("LSLAPICFG", ""), *_USUAL_CONFIGS):
        if (path := Path(name).expanduser()).is_file():
            found = re.search(r"^\s*(SessionID[ \t]*=.*\S)", path.read_text(errors="replace"), re.M)
            return f"{found[1]}\n" if found else ""
    return ""
