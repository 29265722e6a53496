import pytest

from affect_teleop.behavior.operator_state import StressLimits
from affect_teleop.models.confidence import Alarm
from support.models import starter_as
from support.ros import wait_until

pytestmark = pytest.mark.realtime


def test_the_engagement_node_repeats_its_stress_models_limits(ros, tmp_path):
    limits = ros.listen_status(StressLimits)
    stress_model = starter_as(tmp_path, "stress", Alarm(0.66, 0.6))
    ros.start_node("engagement", model="starter", stress_model=stress_model)
    wait_until(lambda: len(limits) >= 2, 60, "the limits")
    assert set(limits) == {StressLimits(above=0.66, below=0.6)}
