"""Two hosts, as network namespaces, on a link that can be slow, lossy or cut."""

import contextlib
import fcntl
import os
import random
import select
import shutil
import socket
import struct
import subprocess
import threading
import time
from collections import deque

from affect_teleop.graph.plan import network_environment

_TUNSETIFF, _TAP_WITHOUT_HEADER = 0x400454CA, 0x1002
_IPV4 = b"\x08\x00"


def can_make_hosts():
    return os.geteuid() == 0 and shutil.which("ip") and os.path.exists("/dev/net/tun")


class Host:
    def __init__(self, name, address):
        self.name, self.address = f"{name}{os.getpid()}", address
        self.prefix = ("ip", "netns", "exec", self.name)
        self.udp_frames_sent = 0
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self.tap = os.open("/dev/net/tun", os.O_RDWR)
        request = struct.pack("16sH", self.name.encode(), _TAP_WITHOUT_HEADER)
        fcntl.ioctl(self.tap, _TUNSETIFF, request)
        subprocess.run(["ip", "link", "set", self.name, "netns", self.name], check=True)
        for words in (
            "link set lo up",
            f"address add {address}/24 dev {self.name}",
            f"link set {self.name} up",
            f"route add default dev {self.name}",
        ):
            subprocess.run(["ip", "-n", self.name, *words.split()], check=True)

    def close(self):
        os.close(self.tap)
        subprocess.run(["ip", "netns", "delete", self.name], check=True)


class Link:
    """Carries frames between the hosts. While stalled it keeps them, and delivers them late."""

    def __init__(self):
        self.operator, self.robot = Host("op", "192.0.2.1"), Host("ro", "192.0.2.2")
        self.delay_s = self.loss = 0.0
        self.is_stalled = self._is_closing = False
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def _carry(self):
        chance, under_way = random.Random(0), deque()
        ends = {
            self.operator.tap: (self.operator, self.robot),
            self.robot.tap: (self.robot, self.operator),
        }
        while not self._is_closing:
            for tap in select.select(list(ends), [], [], 0.002)[0]:
                frame, (sender, receiver) = os.read(tap, 65536), ends[tap]
                sender.udp_frames_sent += frame[12:14] == _IPV4 and frame[23] == socket.IPPROTO_UDP
                if chance.random() >= self.loss:
                    under_way.append((time.monotonic() + self.delay_s, receiver.tap, frame))
            while under_way and under_way[0][0] <= time.monotonic() and not self.is_stalled:
                with contextlib.suppress(OSError):
                    os.write(*under_way.popleft()[1:])

    def close(self):
        self._is_closing = True
        self._thread.join()
        self.operator.close()
        self.robot.close()


def stock_environment(**variables):
    """DDS as it comes, without our loopback profile. Only for use inside a namespace."""
    ours = network_environment("local")
    kept = {name: value for name, value in os.environ.items() if name not in ours}
    return kept | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"} | variables
