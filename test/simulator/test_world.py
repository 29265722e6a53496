import pytest

from affect_teleop.robots.driver import Pose
from affect_teleop.robots.pioneer_models import PIONEER_MODELS
from affect_teleop.simulator.world import CAN_PLACES, GRIP_REACH_M, RADIUS_M, START, World

FRONT_SONAR = PIONEER_MODELS["p3dx-sh"].sonars[3]


@pytest.fixture
def world():
    world = World()
    world.advance(0.0)
    return world


def test_a_wall_stops_the_robot_counts_once_and_lets_it_back_away(world):
    world.pose, world.ahead.goal = Pose(5.0, 1.5, 0.0), 0.5
    world.advance(10.0)
    assert world.pose.x_m == pytest.approx(6 - RADIUS_M, abs=0.015)
    assert (world.bumper, world.collisions) == ("front", 1)
    world.ahead.goal = -0.2
    world.advance(12.0)
    assert (world.bumper, world.collisions) == ("", 1)


@pytest.mark.parametrize(
    ("place", "delivered"), [(Pose(1.0, 1.0, 0.0), 1), (Pose(3.0, 1.0, 0.0), 0)]
)
def test_only_a_can_let_go_in_the_drop_zone_scores(world, place, delivered):
    world.pose = Pose(*CAN_PLACES[0]).ahead(-GRIP_REACH_M)
    assert world.sonar_range_m(FRONT_SONAR) == pytest.approx(0.163, abs=0.001)
    world.gripper.goal_opening = 0.0
    world.advance(2.0)
    assert world.held_can == 0

    world.pose, world.ahead.goal = place, 0.01
    world.advance(3.0)
    assert world.sonar_range_m(FRONT_SONAR) > 1
    world.gripper.goal_opening = 1.0
    world.advance(5.0)
    assert (world.held_can, world.cans_delivered) == (None, delivered)


def test_paddles_that_are_shut_already_grip_nothing(world):
    world.gripper.goal_opening = 0.0
    world.advance(2.0)
    world.pose = Pose(*CAN_PLACES[0]).ahead(-GRIP_REACH_M)
    world.advance(4.0)
    assert world.held_can is None


def test_a_reset_restores_the_task_but_not_the_wheel_counts(world):
    world.pose, world.ahead.goal = Pose(3.0, 2.2, 0.0), 0.5
    world.advance(10.0)
    assert world.collisions == 1
    odometry = world.odometry
    world.reset()
    assert world.status() == World().status()
    assert (world.pose, world.odometry) == (START, odometry)
