"""What keeps a study's data apart, and in its folder."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from affect_teleop.errors import UserError
from affect_teleop.signals.labels import Epoch, read_labels
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.labelling import put_epoch


@pytest.fixture
def study(tmp_path):
    return StudyFolder(tmp_path / "study")


def refusal(cli, study, *words):
    status, _, error = cli("calibrate", "--study", study.root, *words)
    assert (status, error.count("\n")) == (2, 1)
    return error


@pytest.mark.parametrize("person", ["", ".", "..", "../P01", "a/b", "P01\n", "=1+1", "x" * 300])
def test_an_id_cannot_choose_a_path(cli, study, person):
    assert "cannot be a person's ID" in refusal(cli, study, f"--person={person}", "--rehearse")
    assert list(study.root.parent.iterdir()) == []


def test_ids_in_any_script_are_welcome_but_not_a_second_spelling(study):
    study.recordings("Zoë_1.b").mkdir(parents=True)
    assert study.model("Zoë_1.b") == study.root / "models/Zoë_1.b.json"
    with pytest.raises(UserError, match="already has Zoë_1"):
        study.model("ZOË_1.B")


def test_without_a_source_nothing_synthetic_stands_in(cli, study):
    assert "--sensor or --source" in refusal(cli, study, "--person", "P01")
    assert not study.root.exists()


@pytest.mark.parametrize("words", [["--rehearse"], ["--source", "synthetic"]])
def test_synthetic_data_stays_out_of_a_real_study(cli, study, words):
    study.prepare(is_synthetic=False)
    assert "is a real study" in refusal(cli, study, "--person", "P01", *words)
    assert [path.name for path in study.root.iterdir()] == ["study.json"]


def test_a_replay_stays_out_of_a_real_study(cli, study, data):
    study.prepare(is_synthetic=False)
    recording = data / "affect/wearable_stress/recordings/S01.zip"
    assert "is a real study" in refusal(cli, study, "--person", "P01", "--recording", recording)


def test_labels_without_a_manifest_are_real_and_real_data_stays_out_of_a_rehearsal(tmp_path, study):
    (tmp_path / "labels.csv").touch()
    with pytest.raises(UserError, match="is a real study"):
        StudyFolder(tmp_path).prepare(is_synthetic=True)
    study.prepare(is_synthetic=True)
    with pytest.raises(UserError, match="is a synthetic study"):
        study.prepare(is_synthetic=False)


def test_a_newer_study_is_refused(cli, study):
    study.root.mkdir()
    study.manifest.write_text('{"version": 2, "synthetic": true}')
    assert "version 2" in refusal(cli, study, "--person", "P01", "--rehearse")


def test_one_person_cannot_sit_twice_at_once(cli, study):
    with study.claimed("P01"):
        assert "another window" in refusal(cli, study, "--person", "P01", "--rehearse")


def epoch(study, person, start_s, **ratings):
    return Epoch(person, 1, study.recordings(person) / "day-1", start_s, start_s + 1, "", ratings)


@pytest.mark.parametrize(("known", "typed"), [("7", "007"), ("P01", "p01")])
def test_a_second_spelling_never_reaches_the_labels(cli, study, known, typed):
    study.prepare(is_synthetic=True)
    put_epoch(study, epoch(study, known, 0), [])
    assert f"already has {known}" in refusal(cli, study, "--person", typed, "--rehearse")
    with pytest.raises(UserError, match="already has"):
        put_epoch(study, epoch(study, typed, 0), [])
    assert len(read_labels(study.labels).epochs) == 1


def test_forget_does_not_call_a_person_erased_whose_folder_is_a_link(cli, study, tmp_path):
    (tmp_path / "disk/day-1").mkdir(parents=True)
    (study.root / "recordings").mkdir(parents=True)
    study.recordings("P01").symlink_to(tmp_path / "disk")
    _, output, _ = cli("forget", "--person", "P01", "--study", study.root, "--yes")
    assert f"erase them yourself:\n  {tmp_path / 'disk'}\n" in output
    assert "P01 is erased." not in output


def test_writers_at_the_same_time_keep_each_others_rows(study):
    study.prepare(is_synthetic=True)
    epochs = [epoch(study, f"P{n % 4}", n, engagement=5.0) for n in range(40)]
    with ThreadPoolExecutor(4) as writers:
        list(writers.map(lambda each: put_epoch(study, each, []), epochs))
    assert sorted(each.start_s for each in read_labels(study.labels).epochs) == list(range(40))


def test_what_an_experimenter_added_to_the_labels_stays(study):
    study.root.mkdir()
    study.labels.write_text(
        "person;day;recording;start_s;end_s;condition;engagement;effort;notes\n"
        "P1;1;recordings/P1/day-1;0;1;;4;7;sneezed twice\n"
    )
    put_epoch(study, epoch(study, "P1", 0, anxiety=2.0), [])
    (row,) = read_labels(study.labels).epochs
    assert row.ratings == {"engagement": 4, "effort": 7, "anxiety": 2}
    assert "sneezed twice" in study.labels.read_text()
