"""The backing-away rule that the arbiter and the bridge share."""

from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.bumps import Bumps

HALF_WIDTH_M = 0.25
speeds = st.sampled_from([0.0, 0.05, -0.05, 0.5, -0.5, 2.0, -2.0])


@given(st.lists(st.sampled_from(["", "front", "rear", "both", "left"]), max_size=3), speeds, speeds)
def test_the_bridge_alters_exactly_the_motion_to_which_the_arbiter_objects(
    reports, linear, angular
):
    bumps = Bumps()
    for bumper in reports:
        bumps.observe("robot", bumper)
    if linear or angular:
        is_unaltered = bumps.limit(linear, angular, HALF_WIDTH_M) == (linear, angular)
        assert is_unaltered == (not bumps.objection(linear, angular, HALF_WIDTH_M))


def test_after_bumps_at_both_ends_only_a_centred_stick_frees_the_robot():
    bumps = Bumps()
    for bumper in ("front", "rear", ""):
        bumps.observe("robot", bumper)
    for asked_mps in (-0.3, 0.3, -0.3):
        bumps.advance(asked_mps, is_centred=False)
        assert bumps.limit(asked_mps, 0.0, HALF_WIDTH_M) == (0.0, 0.0)
    bumps.advance(0.0, is_centred=True)
    assert bumps.limit(0.3, 1.0, HALF_WIDTH_M) == (0.3, 1.0)


def test_one_reporter_cannot_release_another_s_bumper():
    bumps = Bumps()
    bumps.observe("robot", "front")
    bumps.observe("topic", "")
    bumps.advance(0.0, is_centred=True)
    assert bumps.objection(0.3, 0.0, HALF_WIDTH_M) == "the front bumper is pressed"
