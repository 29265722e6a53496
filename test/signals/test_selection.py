"""The one rule by which files and live streams choose a column for each channel."""

import pytest

from affect_teleop.errors import UserError
from affect_teleop.settings import spelling
from affect_teleop.signals.channels import guess_channel, is_ecg_lead
from affect_teleop.signals.selection import Candidate, choose_columns, parse_assignments


def choose(columns, **selectors):
    """Columns are written `device/label`, and a selector is a label."""
    devices, labels = zip(*(column.split("/") for column in columns), strict=True)
    candidates = [
        Candidate(label, label, guess_channel(label), device, label * is_ecg_lead(label))
        for device, label in zip(devices, labels, strict=True)
    ]

    def find(selector):
        return [index for index, label in enumerate(labels) if label == selector]

    return choose_columns(candidates, selectors, find)


def indices(choices):
    return {channel: choice.index for channel, choice in choices.items()}


def test_a_selected_column_is_not_also_taken_for_what_its_label_says():
    assert indices(choose(["a/GSR", "a/pulse"])) == {"eda": 0, "ppg": 1}
    assert indices(choose(["a/GSR", "a/pulse"], hr="pulse")) == {"eda": 0, "hr": 1}


def test_none_leaves_a_channel_out_even_beside_a_column_of_that_name():
    assert indices(choose(["a/GSR", "a/none", "a/HR"], eda="none")) == {"hr": 2}


def test_two_candidates_are_never_settled_by_picking_one():
    with spelling("option"):
        choices = choose(["a/foot GSR", "a/hand GSR", "a/HR"])
    assert indices(choices) == {"eda": None, "hr": 2}
    assert choices["eda"].reason == (
        'eda could be foot GSR or hand GSR: choose one, as in --channel "eda=foot GSR"'
    )


def test_the_first_ecg_lead_is_used_only_if_all_are_of_one_device():
    choice = choose(["a/II", "a/V5"])["ecg"]
    assert choice.index == 0
    assert "first lead, II" in choice.note
    assert choose(["a/II", "b/V5"])["ecg"].index is None
    assert choose(["a/II", "a/II"])["ecg"].index is None


def test_a_selector_that_matches_nothing_does_not_fall_back_on_a_guess():
    choice = choose(["a/GSR"], eda="skin")["eda"]
    assert (choice.index, choice.reason) == (
        None,
        "it has no 'skin' to use as eda: choose from GSR",
    )


def test_acc_stands_for_its_three_axes():
    expected = {"acc_x": "mg", "acc_y": "mg", "acc_z": "mg", "eda": "kohm"}
    assert parse_assignments(["ACC=mg", " eda = kohm"], "units") == expected


@pytest.mark.parametrize(
    ("texts", "cause"), [(["eda"], "incomplete"), (["acc=g", "acc_x=mg"], "twice for acc_x")]
)
def test_a_mistyped_assignment_is_refused(texts, cause):
    with pytest.raises(UserError, match=cause):
        parse_assignments(texts, "units")
