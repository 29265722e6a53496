"""Loads pylsl, with its discovery confined to this machine unless the user opened it."""

import os
import re
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError, import_extra
from affect_teleop.settings import require

# Lists need their braces, or liblsl takes them as empty.
_LOOPBACK_CONFIG = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
Interfaces = {127.0.0.1}
[log]
level = -3
[lab]
KnownPeers = {127.0.0.1}
"""
_UPGRADE = "run pip install --upgrade pylsl"
_USUAL_CONFIGS = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")


def load_pylsl(network: str) -> Any:
    """liblsl reads its configuration once, so the first call in a process decides."""
    try:
        pylsl = import_extra("pylsl", extra="lsl", purpose="Lab Streaming Layer")
        version = tuple(map(int, pylsl.__version__.split(".")[:2]))
        require(version >= (1, 20), f"pylsl {pylsl.__version__} is too old: {_UPGRADE}")
        if network != "lan":
            pylsl.set_config_content(_LOOPBACK_CONFIG + _session_line())
    except RuntimeError as error:  # pylsl finds no liblsl, or one that is too old
        raise UserError(
            f"Lab Streaming Layer needs liblsl 1.17.7 or later ({str(error).splitlines()[0]}): "
            f"{_UPGRADE}"
        ) from error
    return pylsl


def _session_line() -> str:
    """From the lab's own configuration, since streams of another session cannot be found."""
    for name in (os.environ.get("LSLAPICFG", ""), *_USUAL_CONFIGS):
        if (path := Path(name).expanduser()).is_file():
            found = re.search(r"^\s*(SessionID[ \t]*=.*\S)", path.read_text(errors="replace"), re.M)
            return f"{found[1]}\n" if found else ""
    return ""
