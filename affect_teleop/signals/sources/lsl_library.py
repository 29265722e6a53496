"""Loads pylsl, with its discovery confined to this machine unless the user opened it."""

import os
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError, import_extra

LOOPBACK_CONFIG = Path(__file__).with_name("loopback_lsl.cfg")


def load_pylsl(network: str) -> Any:
    """liblsl reads its configuration once, so the first call in a process decides."""
    if network != "lan":
        # liblsl would only log a missing file, and then search the whole site.
        LOOPBACK_CONFIG.stat()
        os.environ["LSLAPICFG"] = str(LOOPBACK_CONFIG)
    try:
        return import_extra("pylsl", extra="lsl", purpose="Lab Streaming Layer")
    except RuntimeError as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"pylsl cannot load liblsl ({cause}): set PYLSL_LIB to it") from error
