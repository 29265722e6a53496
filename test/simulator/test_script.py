from affect_teleop.robots.driver import Pose
from affect_teleop.simulator.script import PERIOD_S, ScriptedDriver
from affect_teleop.simulator.world import LIFT_TRAVEL_M, World
from affect_teleop.status import BehaviorStatus

FOLLOWING = BehaviorStatus(behavior="follow", level="high", needs_acknowledgement=False)


def first_press_s(behavior):
    driver = ScriptedDriver(World())
    for step in range(400):
        controls = driver.step(behavior)
        assert not (controls.forward or controls.left)
        if controls.acknowledge:
            return step * PERIOD_S
    return None


def test_it_acknowledges_soon_when_engaged_later_when_not_and_never_in_an_emergency():
    assert 0.5 < first_press_s(BehaviorStatus(level="high")) < 2
    assert 4 < first_press_s(BehaviorStatus(level="low")) < 8
    assert first_press_s(BehaviorStatus(level="high", is_estopped=True)) is None


def test_it_keeps_delivering_cans_although_it_must_creep_near_them():
    world, delivered_s = World(), []
    driver = ScriptedDriver(world)
    for step in range(round(200 / PERIOD_S)):
        controls = driver.step(FOLLOWING)
        is_near = world.sonar_range_m(Pose(0.166, 0.0, 0.0)) < 0.6 and controls.forward > 0.1
        share = 0.1 / controls.forward if is_near else 1.0
        world.ahead.goal, world.turn.goal = 0.5 * controls.forward * share, controls.left * share
        if controls.open or controls.close:
            world.gripper.goal_opening = float(controls.open)
        world.gripper.goal_height_m = LIFT_TRAVEL_M * (controls.lift > 0)
        world.advance(step * PERIOD_S)
        if world.cans_delivered > len(delivered_s):
            delivered_s.append(world.elapsed_s)
    assert delivered_s[0] < 40
    assert len(delivered_s) >= 5
    assert world.collisions == 0


def test_it_centres_the_stick_when_the_robot_does_not_answer():
    driver = ScriptedDriver(World())
    moves = [driver.step(FOLLOWING) for _ in range(round(5 / PERIOD_S))]
    is_pushed = [bool(controls.forward or controls.left) for controls in moves]
    assert is_pushed[0]
    assert not all(is_pushed)
    assert is_pushed[-1]
