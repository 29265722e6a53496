"""Looks for running nodes, for the launcher. Prints those of the full names given that it finds."""

import os
import sys
import time

import rclpy

# Running nodes usually answer within 0.2 s. On a busy computer a first message can be missed, and
# Fast DDS repeats it up to 3 s later.
_DISCOVERY_S = 4.0
_POLL_S = 0.1


def main() -> None:
    """Wait until one of the nodes on the command line is found, or discovery must be complete."""
    rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
    node = rclpy.create_node(f"_census_{os.getpid()}", start_parameter_services=False)
    deadline_s = time.monotonic() + _DISCOVERY_S
    found: set[str] = set()
    while not found and time.monotonic() < deadline_s:
        time.sleep(_POLL_S)
        running = node.get_node_names_and_namespaces()
        found = {f"{namespace.rstrip('/')}/{name}" for name, namespace in running} & set(sys.argv)
    print(*found)
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
