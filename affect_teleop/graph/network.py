"""The environment that decides how far DDS traffic goes."""

import os
from pathlib import Path

_LOOPBACK_PROFILE = str(Path(__file__).with_name("loopback.xml"))


def network_environment(network: str) -> dict[str, str]:
    """Variables for every node, for `local` or `lan`."""
    if network == "lan":
        return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    # With LOCALHOST, Fast DDS adds a transport on every interface and answers any host that names
    # us as a static peer. SYSTEM_DEFAULT leaves the transport to our profile.
    is_fast_dds = "fastrtps" in (os.environ.get("RMW_IMPLEMENTATION") or "fastrtps")
    vendor = "FASTRTPS" if os.environ.get("ROS_DISTRO") == "jazzy" else "FASTDDS"
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT" if is_fast_dds else "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        f"{vendor}_DEFAULT_PROFILES_FILE": _LOOPBACK_PROFILE,
    }
