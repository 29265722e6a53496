import time
import uuid
from contextlib import closing

import pytest

from affect_teleop.sources.lsl import LslTransport, load_pylsl
from affect_teleop.sources.settings import SourceSettings
from support.ros import wait_until

pytestmark = pytest.mark.realtime


def test_a_stream_that_is_late_from_the_start_is_at_fault_until_it_catches_up():
    pylsl, source_id = load_pylsl("local"), uuid.uuid4().hex
    # As OpenSignals may describe it: by sensor, and without its sample counter.
    info = pylsl.StreamInfo("OpenSignals", "00:07:80:4D", 2, 1, "float32", source_id)
    described = info.desc().append_child("channels").append_child("channel")
    described.append_child_value("sensor", "EDA").append_child_value("unit", "kΩ")
    outlet = pylsl.StreamOutlet(info)

    def deliver(age_s):
        outlet.push_sample([7, 400], pylsl.local_clock() - age_s)
        return transport.poll(time.monotonic())

    with closing(LslTransport(SourceSettings(stream=source_id))) as transport:
        first = wait_until(lambda: (batch := deliver(30)).samples and batch)
        [(channel, (_, values))] = first.samples.items()
        assert (channel, values[-1], "late" in first.faults["eda"]) == ("eda", 2.5, True)
        wait_until(lambda: not deliver(0).faults)
