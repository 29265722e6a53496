"""An outside package's processors, installed through an entry point as ours are."""

import contextlib
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

from affect_teleop import plugins
from affect_teleop.errors import UserError
from affect_teleop.features.api import compute_features, epoch_features, from_arrays
from affect_teleop.features.catalog import FEATURES, Feature, features_of
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.features.processor import ChannelProcessor, Processor
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.models.model_file import load_model
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.settings import flatten, updated
from affect_teleop.signals.labels import read_labels
from affect_teleop.signals.synthetic.study import write_synthetic_study
from support.features import noise, seconds

PACKAGE = """
from dataclasses import dataclass

from affect_teleop.features.catalog import Feature
from affect_teleop.features.processor import ChannelProcessor
from affect_teleop.features.windows import MaximumSeries
from affect_teleop.settings import Settings, setting


@dataclass(frozen=True)
class PeakSettings(Settings):
    gain: float = setting(1.0, "what to multiply by", bounds=(0.1, 10))


class EdaPeak(ChannelProcessor):
    channels = ("eda",)
    gives = (Feature("eda_peak_us", "µS", "highest conductance", min_window_s=10),)
    Settings = PeakSettings

    def __init__(self, context):
        super().__init__(context)
        self.gain = context.own_settings.gain
        self.highest = MaximumSeries(context.store)

    def process(self, blocks, tick):
        self.highest.put(blocks.first, self.gain * blocks.values.max(axis=1))

    def features(self, windows):
        return {"eda_peak_us": windows.maximum(self.highest)}


class Rival(EdaPeak):
    gives = (Feature("eda_log_mean", "ln µS", "a name that is taken"),)


class Misspelt(EdaPeak):
    channels = ("edda",)
"""

TIMES_S = seconds(60, 4)
# The level rises steadily, and from 30 to 36 s the reading is far too high.
EDA = np.where((TIMES_S >= 30) & (TIMES_S < 36), 90, 2 + TIMES_S / 100 + noise(240, 0.001))


def forget_processors():
    plugins._all_entry_points.cache_clear()
    plugins.load.cache_clear()
    vars(FEATURES).pop("_loaded", None)
    vars(FEATURES).pop("_features", None)
    sys.modules.pop("outside_features", None)


@contextlib.contextmanager
def installed(folder, **processors):
    (folder / "outside_features.py").write_text(PACKAGE, encoding="utf-8")
    metadata = folder / "outside_features-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: outside_features\nVersion: 1\n")
    lines = [f"{name} = outside_features:{kind}" for name, kind in processors.items()]
    (metadata / "entry_points.txt").write_text("\n".join([f"[{plugins.PROCESSORS}]", *lines]))
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            forget_processors()
            yield
    finally:
        forget_processors()


@pytest.fixture
def session(tmp_path):
    pd.DataFrame({"time_s": TIMES_S, "eda": EDA}).to_csv(tmp_path / "session.csv", index=False)
    return tmp_path / "session.csv"


def test_an_outside_feature_follows_ours_and_sees_only_usable_seconds(tmp_path):
    ours = features_of(["eda"])
    with installed(tmp_path, eda_peak="EdaPeak"):
        table = compute_features(from_arrays(4, eda=EDA), [10, 60])
    assert table.features == (*ours, "eda_peak_us")
    assert table.column("eda_peak_us")[19] == pytest.approx(2.2, abs=0.01)
    assert table.reason(35, 0, -1).startswith("eda: too high")
    assert np.nanmax(table.values[..., -1]) == pytest.approx(2.6, abs=0.01)


def test_its_own_settings_are_reached_through_set(cli, tmp_path, session):
    with installed(tmp_path, eda_peak="EdaPeak"):
        _, out, _ = cli("features", session, "--window", 10, "--set", "eda_peak.gain=2")
        _, _, err = cli("features", session, "--set", "eda_peak.gain=20")
    assert pd.read_csv(io.StringIO(out)).eda_peak_us[0] == pytest.approx(4.2, abs=0.02)
    assert "eda_peak.gain must be from 0.1 to 10" in err


def test_training_is_offered_the_feature_and_the_model_keeps_its_settings(cli, tmp_path):
    labels = write_synthetic_study(tmp_path / "study", people=2, channels=["eda"], epochs=4)
    model = tmp_path / "model.json"
    words = ("--target", "engagement", "--method", "tree", "--set", "eda_peak.gain=2")
    with installed(tmp_path, eda_peak="EdaPeak"):
        offered = load_training_data(read_labels(labels), "engagement").trustworthy_features()
        assert "eda_peak_us" in offered
        assert cli("train", labels, *words, "-o", model)[0] == 0
        assert flatten(load_model(model).feature_settings)["eda_peak.gain"] == 2


def test_settings_survive_a_file_and_need_no_plugin_that_they_left_alone(tmp_path):
    changes = {"mains_hz": 50, "eda_range_us": [0.02, 60], "converter_limits": ["ecg=-5:5"]}
    with installed(tmp_path, eda_peak="EdaPeak"):
        settings = updated(FeatureSettings(), changes)
        with_gain = updated(settings, {"eda_peak.gain": 2})
        for each in (settings, with_gain):
            restored = updated(FeatureSettings(), json.loads(json.dumps(each.stored_values())))
            assert restored == each
            assert hash(restored) == hash(each)
        assert with_gain != settings
        stored = settings.stored_values()
    assert updated(FeatureSettings(), stored) == updated(FeatureSettings(), changes)


def test_a_name_that_is_claimed_twice_is_refused(cli, tmp_path, session):
    with installed(tmp_path, rival="Rival"):
        status, _, err = cli("features", session)
    assert status == 2
    assert "processors eda and rival both give eda_log_mean" in err


@pytest.mark.parametrize(
    ("kind", "words"),
    [("Misspelt", "did you mean eda"), ("Absent", "cannot be loaded"), ("Feature", "no Processor")],
)
def test_a_broken_processor_is_named_and_blocks_no_other(cli, tmp_path, session, kind, words):
    with installed(tmp_path, broken=kind):
        status, out, err = cli("features", session)
    assert status == 0
    assert "eda_log_mean" in out
    assert words in err


class SpanEnd(Processor):
    channels = ("eda",)
    gives = (Feature("span_end_s", "s", "when the window ends"),)

    def update(self, tick):
        assert len(tick.reasons("eda")) == len(tick)

    def features(self, windows):
        return {"span_end_s": windows.stops.astype(float)}


def test_an_extra_processor_serves_one_engine_and_obeys_the_channels_checks():
    _, values = epoch_features(
        from_arrays(4, eda=EDA),
        [(5, 20), (25, 40)],
        ["span_end_s"],
        extra_processors={"span_end": SpanEnd},
    )
    np.testing.assert_array_equal(values, [[20], [np.nan]])
    assert "span_end_s" not in FEATURES


def test_a_feature_that_is_declared_but_not_returned_is_named():
    class Forgetful(ChannelProcessor):
        channels = ("eda",)
        gives = (Feature("forgotten", "s", "never returned"),)

        def process(self, blocks, tick):
            pass

    engine = FeatureEngine([10], features=["forgotten"], extra_processors={"forgetful": Forgetful})
    engine.push("eda", TIMES_S, EDA)
    with pytest.raises(UserError, match="forgetful declares forgotten"):
        engine.advance(60)
