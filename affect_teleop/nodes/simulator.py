"""An emulated robot behind a pseudo-terminal, its world, and the scripted driver."""

import pkgutil
from pathlib import Path
from typing import Any

from std_msgs.msg import Empty
from visualization_msgs.msg import Marker, MarkerArray

from affect_teleop.graph.state_dir import device_of
from affect_teleop.nodes.base import EVENTS, NEWEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.frames import fill_pose, frame_name
from affect_teleop.simulator import script
from affect_teleop.simulator.emulator import Terminal
from affect_teleop.simulator.settings import EMULATORS, SimulatorSettings
from affect_teleop.simulator.world import Shape, World, shapes
from affect_teleop.status import BehaviorStatus, ScriptedControls, WorldStatus


class SimulatorNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        settings = self.declare_settings(SimulatorSettings())
        world = World()
        emulator = pkgutil.resolve_name(EMULATORS[settings.protocol])(world)
        self._terminal = Terminal(emulator, Path(device_of(settings.port)))
        self._publish_world = self.status_publisher(WorldStatus)
        self._markers = self.create_publisher(MarkerArray, "simulator/markers", NEWEST)
        self.create_subscription(Empty, "simulator/reset", self._reset, EVENTS)
        self._views = {
            self.resolve_topic_name(WorldStatus.TOPIC): self.every(1 / 30, self._show_world),
            self._markers.topic_name: self.every(0.1, self._show_markers),
        }
        self._rest_unwatched_views()
        self.every(0.25, self._rest_unwatched_views)
        if settings.scripted_driver:
            self._driver = script.ScriptedDriver(world)
            self._behavior = BehaviorStatus()
            self._publish_controls = self.status_publisher(ScriptedControls)
            self.subscribe_status(BehaviorStatus, self._note_behavior)
            self.every(script.PERIOD_S, self._drive)

    def close(self) -> None:
        self._terminal.close()

    def _reset(self, _message: Any) -> None:
        with self._terminal.world() as world:
            world.reset()

    def _rest_unwatched_views(self) -> None:
        for topic, timer in self._views.items():
            if not self.count_subscribers(topic):
                timer.cancel()
            elif timer.is_canceled():
                timer.reset()

    def _show_world(self) -> None:
        with self._terminal.world() as world:
            status = world.status()
        self._publish_world(status)

    def _show_markers(self) -> None:
        with self._terminal.world() as world:
            solids = shapes(world)
        markers = [self._marker(number, shape) for number, shape in enumerate(solids)]
        self._markers.publish(MarkerArray(markers=markers))

    def _marker(self, number: int, shape: Shape) -> Any:
        marker = Marker(
            ns=shape.group, id=number, type=getattr(Marker, shape.kind), text=shape.text
        )
        marker.header.frame_id = frame_name(self, "world")
        fill_pose(marker.pose.position, marker.pose.orientation, shape.pose)
        marker.pose.position.z = shape.bottom_m + shape.size_m[2] / 2
        marker.scale.x, marker.scale.y, marker.scale.z = shape.size_m
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = *shape.colour, 1.0
        return marker

    def _note_behavior(self, behavior: BehaviorStatus) -> None:
        self._behavior = behavior

    def _drive(self) -> None:
        with self._terminal.world():
            controls = self._driver.step(self._behavior)
        self._publish_controls(controls)


def main() -> None:
    run_node(SimulatorNode)


if __name__ == "__main__":
    main()
