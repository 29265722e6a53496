"""The simulator node: an emulated robot behind a pseudo-terminal, its world, and the demo's driver.

Started without parameters, it puts its port where a bridge without parameters looks for it.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks
from std_msgs.msg import Empty, String
from visualization_msgs.msg import Marker, MarkerArray

from affect_teleop.nodes.base import EVENTS, NEWEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.frames import fill_pose, frame_name
from affect_teleop.robots.port import device_of, is_simulated
from affect_teleop.simulator import script
from affect_teleop.simulator.emulator import PseudoTerminal
from affect_teleop.simulator.settings import SimulatorSettings, load_emulator
from affect_teleop.simulator.world import Shape, World, shapes
from affect_teleop.status import BehaviorStatus, ScriptedControls, WorldStatus
from affect_teleop.storage import make_private_folder

_WORLD_RATE_HZ = 30
_MARKER_RATE_HZ = 10


class SimulatorNode(BaseNode):
    """Runs the emulator, and publishes the world's ground truth."""

    def __init__(self) -> None:
        super().__init__("simulator")
        settings = self.declare_settings(SimulatorSettings())
        link = Path(device_of(settings.port, settings.state_dir))
        if is_simulated(settings.port):
            make_private_folder(link.parent)
        world = World()
        self._terminal = PseudoTerminal(load_emulator(settings.protocol)(world), link)
        self._publish_while_watched(String, WorldStatus.TOPIC, _WORLD_RATE_HZ, self._world_message)
        self._publish_while_watched(
            MarkerArray, "simulator/markers", _MARKER_RATE_HZ, self._markers_message
        )
        self.create_subscription(Empty, "simulator/reset", self._reset_callback, EVENTS)
        if settings.scripted_driver:
            self._scripted_driver = script.ScriptedDriver(world)
            self._behavior = BehaviorStatus()
            self._publish_controls = self.status_publisher(ScriptedControls)
            self.subscribe_status(BehaviorStatus, self._behavior_callback)
            self.every(script.PERIOD_S, self._step_scripted_driver)

    def close(self) -> None:
        self._terminal.close()

    def _publish_while_watched(
        self, kind: Any, topic: str, rate_hz: float, build_message: Callable[[], Any]
    ) -> None:
        """Publish at this rate while the topic has a subscriber. Otherwise no timer runs."""
        timer = self.every(1 / rate_hz, lambda: publisher.publish(build_message()))
        timer.cancel()

        def follow_subscribers(matched: Any) -> None:
            if not matched.current_count:
                timer.cancel()
            elif timer.is_canceled():
                timer.reset()

        events = PublisherEventCallbacks(matched=follow_subscribers)
        publisher = self.create_publisher(kind, topic, NEWEST, event_callbacks=events)

    def _world_message(self) -> Any:
        with self._terminal.world() as world:
            status = world.status()
        return String(data=status.to_json())

    def _markers_message(self) -> Any:
        with self._terminal.world() as world:
            solids = shapes(world)
        markers = [self._marker(number, shape) for number, shape in enumerate(solids)]
        return MarkerArray(markers=markers)

    def _marker(self, number: int, shape: Shape) -> Any:
        marker = Marker(
            ns=shape.group, id=number, type=getattr(Marker, shape.kind), text=shape.text
        )
        marker.header.frame_id = frame_name(self, "world")
        marker.scale.x, marker.scale.y, marker.scale.z = shape.size_m
        fill_pose(marker.pose.position, marker.pose.orientation, shape.pose)
        marker.pose.position.z = shape.bottom_m + marker.scale.z / 2
        marker.color.r, marker.color.g, marker.color.b = (part / 255 for part in shape.colour)
        marker.color.a = 1.0
        return marker

    def _reset_callback(self, _message: Any) -> None:
        with self._terminal.world() as world:
            world.reset()

    def _behavior_callback(self, behavior: BehaviorStatus) -> None:
        self._behavior = behavior

    def _step_scripted_driver(self) -> None:
        with self._terminal.world():
            controls = self._scripted_driver.step(self._behavior)
        self._publish_controls(controls)


def main() -> None:
    """Run the simulator node."""
    run_node(SimulatorNode)


if __name__ == "__main__":
    main()
