"""A calibration gives one verdict, and a launch agrees with it."""

from dataclasses import replace

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.models.model_file import load_model
from affect_teleop.signals.labels import read_labels, write_labels
from affect_teleop.signals.synthetic.study import write_synthetic_study
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.verdict import HeldOutTest, explain, train_and_test

RATINGS = np.array([2.0, 8, 3, 7, 1, 9, 4, 6, 2, 8, 3, 7])
PASSED = HeldOutTest("rounds", RATINGS, RATINGS + 0.5, 0.5, 2.5, shortfall="", other_people=0)
FAILED = replace(PASSED, shortfall="It may be luck.")


def words(test, may_drive=True):
    headline, paragraphs = explain(test, may_drive=may_drive)
    return f"{headline}. {' '.join(paragraphs)}"


def test_a_clear_gain_is_called_one_and_given_in_points():
    assert words(PASSED).startswith("Your model beats guessing, and may drive")
    assert "by 0.5 points" in words(PASSED)
    assert "misses by 2.5" in words(PASSED)
    assert "another day would show" in words(PASSED)
    assert "another day" not in words(replace(PASSED, left_out="days"))


@pytest.mark.parametrize("test", [FAILED, None])
def test_the_headline_of_a_model_that_fell_short_says_whether_it_may_drive(test):
    assert words(test).startswith("Your model may drive, but it is not proven yet")
    assert words(test, may_drive=False).startswith("Your model does not beat guessing, so it may")
    assert "Do not rely on it yet" in words(test)


def test_the_advice_fits_the_cause():
    assert "12 rounds gave no estimate" in words(replace(FAILED, estimates=np.full(12, np.nan)))
    assert "more of the scale" in words(replace(FAILED, ratings=5 + RATINGS % 2))
    assert "more of the scale" not in words(FAILED)
    assert "more people" not in words(replace(FAILED, other_people=10))


def test_a_model_that_a_launch_refuses_comes_with_no_command_to_drive(tmp_path):
    """The study passes for real, and its ratings have nothing to do with its signals."""
    path = write_synthetic_study(tmp_path, 1, channels=["eda"], epochs=8, epoch_s=70, baseline_s=70)
    baseline, *epochs = read_labels(path).epochs
    epochs.sort(key=lambda epoch: epoch.ratings["engagement"])
    ratings = [{"engagement": value} for value in (2, 8, 8, 2, 2, 8, 8, 2)]
    unrelated = [replace(epoch, ratings=new) for epoch, new in zip(epochs, ratings, strict=True)]
    write_labels(path, [baseline, *unrelated])
    for manifest in (tmp_path / "study.json", *tmp_path.rglob("recording.json")):
        manifest.write_text(manifest.read_text().replace("true", "false"))

    verdict = train_and_test(StudyFolder(tmp_path), "S01")
    assert verdict.headline == "Your model does not beat guessing, so it may not drive"
    assert "To drive" not in verdict.report()
    with pytest.raises(UserError, match="may not"):
        load_model(str(verdict.model)).check_role("engagement")
