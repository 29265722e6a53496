import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.sources.settings import SourceSettings, preset_names, resolved
from affect_teleop.sources.streams import ChannelMap, Column, Stream
from affect_teleop.sources.topics import PURDUE_STREAMS, TopicTransport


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


def mapped(streams, **settings):
    channel_map = ChannelMap(resolved(SourceSettings(**settings)))
    channel_map.offer(streams)
    return channel_map


def names(channel_map):
    return {channel: origin.name for channel, origin in channel_map.origins().items()}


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
    channel_map = mapped(streams, **settings)
    assert (names(channel_map), channel_map.take().faults) == (expected, {})


def test_two_candidates_are_refused_and_listed():
    channel_map = mapped(emotibit("A") + emotibit("B"), sensor="emotibit")
    assert not channel_map.columns
    fault = channel_map.take().faults["eda"]
    assert "EDA/1 (source_id:A) or EDA/1 (source_id:B)" in fault
    assert "stream=source_id:" in fault


def wear(channel_map, worn):
    channel_map.offer([worn])
    channel_map.receive(worn, np.arange(32) / 8, np.full((32, 1), 2.0))
    return channel_map.take()


def test_one_senders_streams_may_share_a_name():
    skin, pulse = (stream("Rig", kind, source_id=kind) for kind in ("EDA", "PPG"))
    channel_map = mapped([skin, pulse], source="lsl")
    for each in (skin, pulse):
        channel_map.receive(each, np.arange(32) / 8, np.full((32, 1), 2.0))
    channel_map.offer([skin, pulse, stream("Markers")])
    assert (set(channel_map.columns), channel_map.take().faults) == ({"eda", "ppg"}, {})


def test_a_colleagues_sensor_never_stands_in_for_the_operators():
    own, restarted, beside = (stream("EDA", source_id=each) for each in ("A", "A2", "B"))
    channel_map = mapped([], source="lsl")
    assert wear(channel_map, own).samples
    channel_map.offer([own, beside])
    for other in (beside, stream("Ben", "EDA")):
        batch = wear(channel_map, other)
        assert not batch.samples
        assert "another device" in batch.faults["eda"]
    for same in (own, restarted):
        batch = wear(channel_map, same)
        assert (len(batch.samples), batch.faults) == (1, {})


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
    channel_map = mapped([skin], **settings)
    channel_map.receive(skin, np.arange(32) / 8, np.full((32, 1), value))
    return channel_map.take()


def test_units_are_converted_and_implausible_values_refused():
    assert received("kOhm", 500.0).samples["eda"][1] == pytest.approx(2)
    assert received("mV", 5e5, units=("eda=ohm",)).samples["eda"][1] == pytest.approx(2)
    for unit in ("", "uS"):
        batch = received(unit, 500.0)
        assert "eda=kohm" in batch.faults["eda"]
        assert np.isnan(batch.samples["eda"][1]).all()


@pytest.mark.parametrize(("first", "is_read"), [(150.0, False), (0.001, True)])
def test_a_resistance_that_sinks_does_not_turn_into_a_conductance(first, is_read):
    skin = stream("GSR")
    channel_map = mapped([skin])
    for start_s, value in ((0, first), (4, 50.0)):
        channel_map.receive(skin, start_s + np.arange(32) / 8, np.full((32, 1), value))
    batch = channel_map.take()
    assert np.isfinite(batch.samples["eda"][1][-32:]).all() == is_read
    assert ("eda" not in batch.faults) == is_read


def test_stamped_topics_follow_the_given_units_and_channels():
    transport = TopicTransport(SourceSettings(units=("eda=kohm",), channels=("temp=none",)))
    for channel in ("eda", "temp"):
        transport.add_stamped(channel, np.zeros(1), np.array([40.0]))
    [(channel, (_, values))] = transport.poll(0).samples.items()
    assert (channel, values.tolist()) == ("eda", [25])


def test_a_unit_in_a_label_counts_as_in_a_file():
    skin = stream("board", columns=[("gsr_kohm", "")])
    channel_map = mapped([skin])
    channel_map.receive(skin, np.arange(32) / 8, np.full((32, 1), 50.0))
    assert channel_map.take().samples["eda"][1] == pytest.approx(20)


def test_unlabelled_streams_ask_for_their_channels():
    assert "biopac with 3 columns" in mapped([BIOPAC]).take().notes[0]


def test_a_wrong_declared_rate_is_named():
    assert "10000 Hz but comes at 8 Hz" in received("uS", 2.0, rate_hz=1e4).notes[-1]


def test_bare_samples_are_stamped_and_converted():
    published = {}
    transport = TopicTransport(SourceSettings(), published.update)
    streams = {each.id.removeprefix("biosensors/"): each for each in PURDUE_STREAMS}
    for arrived_s in np.arange(200) / 50:
        transport.add_bare(streams["shimmer3_gsr/gsr"], 250.0, arrived_s)
    for arrived_s in np.arange(128) / 32:
        transport.add_bare(streams["empatica_e4/acc"], [0, 32, 64], arrived_s)
    transport.add_bare(streams["empatica_e4/acc"], [1, 2], 4.0)
    transport.add_bare(streams["empatica_e4/ibi"], 0.8, 4.0)
    transport.poll(4.0)
    means = {channel: values.mean() for channel, (_, values) in published.items()}
    assert means == {"eda": 4, "acc_x": 0, "acc_y": 0.5, "acc_z": 1, "ibi": 800}
