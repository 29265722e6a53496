"""Prints the full name of each ROS node that can be reached, for the launcher."""

import os
import time

import rclpy

# A new node announces itself five times in 0.5 s, and running nodes answer at once.
_DISCOVERY_S = 1.5


def main() -> None:
    rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
    node = rclpy.create_node(f"_census_{os.getpid()}", start_parameter_services=False)
    time.sleep(_DISCOVERY_S)
    for name, namespace in node.get_node_names_and_namespaces():
        print(f"{namespace.rstrip('/')}/{name}")
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
