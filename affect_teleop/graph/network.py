"""The environment that decides how far DDS traffic goes."""

import os
from importlib.metadata import distributions
from pathlib import Path

_LOOPBACK_PROFILE = str(Path(__file__).with_name("loopback.xml"))
_KILTED_RCLPY = 9


def network_environment(network: str) -> dict[str, str]:
    """Variables for every node, for `local` or `lan`."""
    if network == "lan":
        return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    # With LOCALHOST, Fast DDS adds a transport on every interface and answers any host that names
    # us as a static peer. SYSTEM_DEFAULT leaves the transport to our profile.
    is_fast_dds = "fastrtps" in (os.environ.get("RMW_IMPLEMENTATION") or "fastrtps")
    rclpy = next(iter(distributions(name="rclpy")), None)
    is_after_jazzy = rclpy and int(rclpy.version.partition(".")[0]) >= _KILTED_RCLPY
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT" if is_fast_dds else "LOCALHOST",
        "FASTDDS_DEFAULT_PROFILES_FILE": _LOOPBACK_PROFILE,
        # Jazzy knows only this name. Later releases warn of it.
        "FASTRTPS_DEFAULT_PROFILES_FILE": "" if is_after_jazzy else _LOOPBACK_PROFILE,
        "SKIP_DEFAULT_XML_FILE": "1",  # a profile in the working folder would outrank ours
        **dict.fromkeys(("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE"), ""),
    }
