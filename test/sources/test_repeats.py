import numpy as np
import pytest

from affect_teleop.readers.read import read_recording
from affect_teleop.sources.live import FrozenChannels, LiveSource
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.topics import TopicTransport
from support.live import s01


@pytest.fixture(scope="module")
def beats(data):
    """Real intervals, in steps of 1/64 s, so that many neighbours are equal."""
    intervals_ms = read_recording(s01(data)).signals["ibi"].values[:200]
    assert (np.diff(intervals_ms) == 0).sum() > 10
    return np.cumsum(intervals_ms) / 1000, intervals_ms


def read_live(stamps, values):
    """The intervals that a live source passes on, and its last batch."""
    transport = TopicTransport(SourceSettings())
    source = LiveSource(transport, None, 1.5)
    passed = []
    for now_s in range(int(stamps[-1]) + 1):
        is_due = np.floor(stamps) == now_s
        transport.add_stamped("ibi", stamps[is_due], values[is_due])
        batch = source.read(now_s)
        passed += list(batch.samples.get("ibi", ((), ()))[1])
    return passed, batch


@pytest.mark.parametrize("rate_hz", [10, 130])
def test_a_held_interval_is_one_beat(beats, rate_hz):
    times_s, intervals_ms = beats
    stamps = np.arange(times_s[0], times_s[-1] + 0.2, 1 / rate_hz)
    passed, _ = read_live(stamps, intervals_ms[times_s.searchsorted(stamps, "right") - 1])
    assert passed == intervals_ms[np.diff(intervals_ms, prepend=0) != 0].tolist()


@pytest.mark.parametrize("packet_s", [0.001, 1, 4])
def test_equal_beats_all_count_however_late_the_radio_brings_them(beats, packet_s):
    times_s, intervals_ms = beats
    stamps = np.ceil(times_s / packet_s) * packet_s + 1e-5 * np.arange(len(times_s))
    assert read_live(stamps, intervals_ms)[0] == intervals_ms.tolist()


def test_zeros_between_beats_are_no_beats(beats):
    times_s, intervals_ms = beats
    stamps = np.arange(0, times_s[-1] + 0.2, 0.1)
    values = np.zeros(len(stamps))
    values[stamps.searchsorted(times_s)] = intervals_ms
    assert read_live(stamps, values)[0] == intervals_ms.tolist()


def test_a_resampled_curve_is_refused():
    stamps = np.arange(0, 30, 0.1)
    passed, batch = read_live(stamps, 800 + 30 * np.sin(stamps))
    assert not passed
    assert "resampled" in batch.faults["ibi"]


def test_only_what_stops_along_with_the_pulse_is_frozen():
    frozen = FrozenChannels()
    for second in range(20):
        times_s = second + np.arange(4) / 4
        values = {
            "ppg": np.minimum(times_s, 5),
            "eda": np.minimum(times_s, 5),
            "temp": np.minimum(times_s, 6.5),  # a coarse sensor, which has moved since
        }
        samples = frozen.blanked({name: (times_s, each) for name, each in values.items()})
        missing = {name for name, (_, each) in samples.items() if np.isnan(each).all()}
        assert missing == set(frozen.faults) == ({"ppg", "eda"} if second >= 7 else set())
