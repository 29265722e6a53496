import os
import tty
from contextlib import closing

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.sources.serial_lines import SerialTransport
from affect_teleop.sources.settings import SourceSettings, preset_names, resolved
from affect_teleop.sources.streams import ChannelMap, Column, Stream
from affect_teleop.sources.topics import PURDUE_STREAMS, TopicTransport
from support.ros import wait_until


def stream(name, kind="", columns=(("", ""),), rate_hz=0.0, source_id=""):
    columns = tuple(Column(*column) for column in columns)
    return Stream(name + source_id, name, columns, rate_hz, kind, source_id)


def emotibit(serial):
    kinds = {"EDA": "EDA", "PPG_GRN": "PPGGreen", "PPG_RED": "PPGRed", "PPG_IR": "PPGInfrared"}
    kinds |= {"TEMP1": "Temperature", "THERM": "Thermopile", "HR": "HeartRate"}
    kinds |= {f"ACC_{axis}": f"Accelerometer{axis}" for axis in "XYZ"}
    return [stream(name, kind, source_id=serial) for name, kind in kinds.items()]


POLAR = stream("Anna", "ECG", [("ECG", "microvolts")], 130)
OPENSIGNALS = stream(
    "OpenSignals", "00:07:80:4D", [("nSeq", ""), ("EDA0", "uS"), ("ECGBIT1", "mV")]
)
BIOPAC = stream("biopac", "float", [("", "")] * 3)


def wired(streams, **settings):
    wiring = ChannelMap(resolved(SourceSettings(**settings)))
    wiring.offer(streams)
    return wiring


def names(wiring):
    return {channel: origin.name for channel, origin in wiring.origins().items()}


@pytest.mark.parametrize(
    ("settings", "streams", "expected"),
    [
        ({"sensor": "polar_h10"}, [POLAR], {"ecg": "Anna/ECG"}),
        (
            {"sensor": "opensignals"},
            [OPENSIGNALS, POLAR],
            {"eda": "OpenSignals/EDA0", "ecg": "OpenSignals/ECGBIT1"},
        ),
        (
            {"sensor": "biopac", "channels": ("ecg=3", "eda=#1")},
            [BIOPAC, OPENSIGNALS],
            {"ecg": "biopac/3", "eda": "biopac/1"},
        ),
        (
            {"sensor": "EmotiBit", "stream": "source_id:B", "channels": ("temp=therm", "acc=none")},
            emotibit("A") + emotibit("B"),
            {"eda": "EDA/1", "ppg": "PPG_GRN/1", "temp": "THERM/1", "hr": "HR/1"},
        ),
        (
            {"channels": ("ecg=type:00:07:80:4D/ecgbit1",)},
            [OPENSIGNALS, POLAR],
            {"eda": "OpenSignals/EDA0", "ecg": "OpenSignals/ECGBIT1"},
        ),
    ],
)
def test_presets_and_selectors_find_their_columns(settings, streams, expected):
    wiring = wired(streams, **settings)
    assert (names(wiring), wiring.deliver().faults) == (expected, {})


def test_two_candidates_are_refused_and_listed():
    wiring = wired(emotibit("A") + emotibit("B"), sensor="emotibit")
    assert not wiring.wires
    assert "EDA/1 (source_id:A), EDA/1 (source_id:B)" in wiring.deliver().faults["eda"]


def wear(wiring, worn):
    wiring.offer([worn])
    wiring.receive(worn, np.arange(32) / 8, np.full((32, 1), 2.0))
    return wiring.deliver()


def test_one_senders_streams_may_share_a_name():
    skin, pulse = (stream("Rig", kind, source_id=kind) for kind in ("EDA", "PPG"))
    wiring = wired([skin, pulse], source="lsl")
    for each in (skin, pulse):
        wiring.receive(each, np.arange(32) / 8, np.full((32, 1), 2.0))
    wiring.offer([skin, pulse, stream("Markers")])
    assert (set(wiring.wires), wiring.deliver().faults) == ({"eda", "ppg"}, {})


def test_a_colleagues_sensor_never_stands_in_for_the_operators():
    own, restarted, beside = (stream("EDA", source_id=each) for each in ("A", "A2", "B"))
    wiring = wired([], source="lsl")
    assert wear(wiring, own).chunks
    wiring.offer([own, beside])
    for other in (beside, stream("Ben", "EDA")):
        delivery = wear(wiring, other)
        assert not delivery.chunks
        assert "another device" in delivery.faults["eda"]
    for same in (own, restarted):
        delivery = wear(wiring, same)
        assert (len(delivery.chunks), delivery.faults) == (1, {})


def test_a_preset_may_be_a_file_and_resolving_twice_changes_nothing(tmp_path):
    file = tmp_path / "rig.yaml"
    file.write_text("source: serial\nsensor_baud: 9600\n")
    assert resolved(SourceSettings(sensor=str(file))).sensor_baud == 9600
    for name in preset_names():
        once = resolved(SourceSettings(sensor=name))
        assert resolved(once) == once
    file.write_text("source: serial\nbaud: 9600\n")
    with pytest.raises(UserError, match="no parameter baud"):
        resolved(SourceSettings(sensor=str(file)))


def received(unit, value, rate_hz=8.0, **settings):
    skin = stream("GSR", columns=[("", unit)], rate_hz=rate_hz)
    wiring = wired([skin], **settings)
    wiring.receive(skin, np.arange(32) / 8, np.full((32, 1), value))
    return wiring.deliver()


def test_units_are_converted_and_implausible_values_refused():
    assert received("kOhm", 500.0).chunks[0][2] == pytest.approx(2)
    assert received("mV", 5e5, units=("eda=ohm",)).chunks[0][2] == pytest.approx(2)
    for unit in ("", "uS"):
        delivery = received(unit, 500.0)
        assert "eda=kohm" in delivery.faults["eda"]
        assert np.isnan(delivery.chunks[0][2]).all()


@pytest.mark.parametrize(("first", "is_read"), [(150.0, False), (0.001, True)])
def test_a_resistance_that_sinks_does_not_turn_into_a_conductance(first, is_read):
    skin = stream("GSR")
    wiring = wired([skin])
    for start_s, value in ((0, first), (4, 50.0)):
        wiring.receive(skin, start_s + np.arange(32) / 8, np.full((32, 1), value))
    delivery = wiring.deliver()
    assert np.isfinite(delivery.chunks[-1][2]).all() == is_read
    assert ("eda" not in delivery.faults) == is_read


def test_stamped_topics_follow_the_given_units_and_channels():
    feed = TopicTransport(SourceSettings(units=("eda=kohm",), channels=("temp=none",)), None)
    for channel in ("eda", "temp"):
        feed.add_stamped(channel, np.zeros(1), np.array([40.0]))
    [(channel, _, values)] = feed.poll(0).chunks
    assert (channel, values.tolist()) == ("eda", [25])


def test_a_unit_in_a_label_counts_as_in_a_file():
    skin = stream("board", columns=[("gsr_kohm", "")])
    wiring = wired([skin])
    wiring.receive(skin, np.arange(32) / 8, np.full((32, 1), 50.0))
    assert wiring.deliver().chunks[0][2] == pytest.approx(20)


def test_unlabelled_streams_ask_for_their_channels():
    assert "biopac with 3 columns" in wired([BIOPAC]).deliver().notes[0]


def test_a_wrong_declared_rate_is_named():
    assert "10000 Hz but comes at 8 Hz" in received("uS", 2.0, rate_hz=1e4).notes[-1]


def test_bare_samples_are_stamped_and_converted():
    published = {}
    feed = TopicTransport(
        SourceSettings(), lambda channel, *pair: published.update({channel: pair})
    )
    streams = {each.id.removeprefix("biosensors/"): each for each in PURDUE_STREAMS}
    for arrived_s in np.arange(200) / 50:
        feed.add_bare(streams["shimmer3_gsr/gsr"], 250.0, arrived_s)
    for arrived_s in np.arange(128) / 32:
        feed.add_bare(streams["empatica_e4/acc"], [0, 32, 64], arrived_s)
    feed.add_bare(streams["empatica_e4/acc"], [1, 2], 4.0)
    feed.add_bare(streams["empatica_e4/ibi"], 0.8, 4.0)
    feed.poll(4.0)
    means = {channel: values.mean() for channel, (_, values) in published.items()}
    assert means == {"eda": 4, "acc_x": 0, "acc_y": 0.5, "acc_z": 1, "ibi": 800}


class Board:
    """A serial device that can be unplugged, behind a name that stays."""

    def __init__(self, link):
        self._main, self._device = os.openpty()
        tty.setraw(self._device)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._device))

    def print_for(self, feed, start_s, line):
        """Ten seconds at 50 lines a second; gives what the feed made of them, by channel."""
        chunks = {}
        for step in range(100):
            text = b"".join(line(step * 5 + each) for each in range(5))
            os.write(self._main, text)
            if feed._port:
                wait_until(lambda text=text: feed._port.in_waiting >= len(text))
            for channel, *pair in feed.poll(start_s + step / 10).chunks:
                chunks.setdefault(channel, []).append(pair)
        return {channel: np.concatenate(pairs, axis=1) for channel, pairs in chunks.items()}

    def close(self):
        os.close(self._main)
        os.close(self._device)


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        (b"2.5,%d\r\n", {"sensor": "arduino"}),
        (b" %d\t400\n", {"channels": ("ppg=1", "eda=2"), "units": ("eda=kohm",)}),
        (b"GSR: 2.5 pulse=%d\r", {}),
    ],
)
def test_a_serial_sensor_survives_garbled_lines_and_unplugging(tmp_path, form, settings):
    def line(count):
        return {7: b"ready!\n", 300: b"\xff\xfe2\n"}.get(count, form % count)

    link = tmp_path / "sensor"
    settings = SourceSettings(source="serial", sensor_port=str(link), **settings)
    with closing(SerialTransport(resolved(settings))) as feed:
        for start_s in (0, 20):
            with closing(Board(link)) as board:
                samples = board.print_for(feed, start_s, line)
            assert not feed.poll(start_s + 10).chunks
            times_s, counts = samples["ppg"]
            assert np.diff(times_s) == pytest.approx(0.02, rel=0.01)
            assert np.isnan(counts).sum() == 1
            assert counts[-1] == 499
            assert np.nanmean(samples["eda"][1]) == 2.5


def test_a_countdown_is_not_taken_for_the_layout_of_a_serial_sensors_lines(tmp_path):
    def line(count):
        return b"warming: %d\n" % count if count < 20 else b"gsr:2.5 pulse:%d\n" % count

    settings = SourceSettings(source="serial", sensor_port=str(tmp_path / "sensor"))
    with closing(Board(tmp_path / "sensor")) as board, closing(SerialTransport(settings)) as feed:
        assert board.print_for(feed, 0, line)["ppg"][1][-1] == 499


def test_a_serial_sensor_that_prints_no_numbers_is_quoted(tmp_path):
    settings = SourceSettings(source="serial", sensor_port=str(tmp_path / "sensor"))
    with closing(Board(tmp_path / "sensor")) as board, closing(SerialTransport(settings)) as feed:
        feed.poll(0)
        os.write(board._main, b"skin is 2.5\n" * 100)
        wait_until(lambda: feed._port.in_waiting >= 1200)
        assert "skin is 2.5" in feed.poll(1).notes[0]
