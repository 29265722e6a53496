"""`export` and `report`, on drives whose figures are known."""

import csv
import json
import subprocess
import sys

import pytest
from nav_msgs.msg import Odometry
from std_msgs.msg import Float32, String

from affect_teleop.readers.read import read_recording
from affect_teleop.signals.labels import read_labels
from affect_teleop.status import BehaviorStatus, SourceStatus
from affect_teleop.study.folder import StudyFolder
from support.drives import Bag, known_drive, new_drive


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def numbers(row, names):
    return [float(row[name]) for name in names.split()]


@pytest.fixture
def study(tmp_path):
    folder = StudyFolder(tmp_path / "study")
    folder.prepare(is_synthetic=True)
    for person in ("P1", "P10"):
        known_drive(folder.drives(person) / "first", person, folder.root)
    return folder


def test_export_gives_each_trials_figures(cli, tmp_path):
    root = known_drive(tmp_path / "drive").root
    assert cli("export", root, "--samples")[0] == 0
    first, second = rows(root / "trials.csv")
    times = "driving_s follow_s slow_s stop_s shadow_stop_s"
    assert numbers(first, times) == pytest.approx([16, 8, 4, 4, 4], abs=0.11)
    assert numbers(second, times) == pytest.approx([10, 10, 0, 0, 10], abs=0.11)
    others = "distance_m stops cans_delivered mean_engagement good_signal_share rated_engagement"
    assert numbers(first, others) == pytest.approx([4.4, 1, 0, 5, 1, 2], abs=0.06)
    assert numbers(second, others) == pytest.approx([5, 0, 1, 2, 0.5, 8], abs=0.06)
    assert (first["adapt"], second["adapt"], first["rated_anger"]) == ("True", "False", "")
    assert [
        (row["rating"], row["state"], row["outcome"]) for row in rows(root / "ratings.csv")
    ] == [
        ("2", "answered", "missed alarm"),
        ("", "skipped", ""),
        ("8", "answered", "false alarm"),
    ]
    (spoken,) = (row for row in rows(root / "events.csv") if row["kind"] == "speech")
    assert numbers(spoken, "time_s signal_s trial") == [10, 110, 1]
    assert numbers(rows(root / "timeline.csv")[120], "asked_linear_mps allowed_linear_mps") == [
        0.5,
        0.1,
    ]
    # With its exports beside it, the drive is still the same recording.
    assert len(read_recording(root).signals["eda"].values) == 301
    assert len(rows(root / "samples_eda.csv")) == 301


def test_odometry_gives_the_path_where_no_simulator_does(cli, tmp_path):
    bag = Bag(drive := new_drive(tmp_path / "drive"))
    for step in range(201):
        odometry = Odometry()
        odometry.pose.pose.position.x = step / 100
        bag.put(step / 50, odometry, "odom")
    bag.close()
    cli("export", drive.root)
    assert [float(row["x_m"]) for row in rows(drive.root / "timeline.csv")[:3]] == [0, 0.05, 0.1]
    assert numbers(rows(drive.root / "trials.csv")[0], "distance_m") == [1.95]


def test_the_report_says_that_the_baseline_was_taken_again(cli, tmp_path):
    bag = Bag(drive := new_drive(tmp_path / "drive"))
    bag.put(0, SourceStatus(retakes=2))
    bag.close()
    cli("report", drive.root)
    assert "The baseline was taken again 2 times" in (drive.root / "report.html").read_text()


def test_engagement_outside_its_scale_is_unknown(cli, tmp_path):
    bag = Bag(drive := new_drive(tmp_path / "drive"))
    for step in range(101):
        bag.put(step / 10, BehaviorStatus("follow"))
        bag.put(step / 10, Float32(data=4.0 if step < 50 else 99.0), "engagement")
    bag.close()
    cli("export", drive.root)
    (whole,) = rows(drive.root / "trials.csv")
    assert numbers(whole, "mean_engagement estimated_share") == [4, 0.5]


def test_alarms_are_judged_by_the_levels_that_the_robot_used(cli, tmp_path):
    bag = Bag(drive := known_drive(tmp_path / "drive"))
    bag.put(31, BehaviorStatus(low_below=5.5))
    bag.close()
    cli("export", drive.root)
    first = rows(drive.root / "ratings.csv")[0]
    assert (first["rating"], first["estimate"], first["outcome"]) == ("2", "4.98", "same level")


def test_a_resumed_plan_keeps_its_trials_numbers_in_every_table(cli, tmp_path):
    drive = known_drive(tmp_path / "drive")
    journal = json.loads(drive.journal.read_text())
    journal["trials"][0]["number"] = 7
    drive.journal.write_text(json.dumps(journal))
    cli("export", drive.root)
    assert rows(drive.root / "timeline.csv")[100]["trial"] == "7"


def test_what_users_typed_stays_text(cli, tmp_path):
    root = known_drive(tmp_path / "drive", condition="=1+1 $x^$", note="@<b>bold</b>").root
    assert (cli("export", root)[0], cli("report", root)[0]) == (0, 0)
    first, page = rows(root / "trials.csv")[0], (root / "report.html").read_text()
    assert (first["condition"], first["markers"]) == ("'=1+1 $x^$", "'@<b>bold</b>")
    assert ("<b>" in page, "&lt;b&gt;bold" in page, "$x^$" in page) == (False, True, True)
    assert all(text in page for text in ("missed alarm", "I am slowing down.", "synthetic"))
    assert {path.stat().st_mode & 0o077 for path in root.iterdir()} == {0}


def test_a_drive_of_almost_nothing_is_reported_without_ros(tmp_path):
    bag = Bag(drive := new_drive(tmp_path / "drive"))
    bag.put(0, String(data="Hello."), "speech")
    bag.close()
    script = (
        "import sys; sys.modules.update(rclpy=None, std_msgs=None, rosidl_parser=None); "
        "from affect_teleop.cli import main; "
        "sys.exit(main(['report', *sys.argv[1:]]) or main(['export', *sys.argv[1:]]))"
    )
    subprocess.run([sys.executable, "-c", script, drive.root, "-o", tmp_path / "out"], check=True)
    assert "no odometry" in (tmp_path / "out" / "report.html").read_text()
    assert [row["trial"] for row in rows(tmp_path / "out" / "trials.csv")] == [""]


def test_a_study_exports_a_row_per_trial_and_overwrites_only_exports(cli, study):
    new_drive(study.drives("P1") / "empty", person="P1")
    (study.drives("P1") / "linked").symlink_to(study.root / "an unplugged disk")
    for _ in range(2):
        status, _, error = cli("export", study.root)
        assert (status, "holds no messages" in error, "unplugged disk" in error) == (0, True, True)
    trials = [(row["person"], row["trial"]) for row in rows(study.root / "trials.csv")]
    assert trials == [("P1", "1"), ("P1", "2"), ("P10", "1"), ("P10", "2")]
    assert cli("export", study.root, "-o", study.labels)[0] == 2
    assert len(read_labels(study.root).epochs) == 4


@pytest.mark.parametrize("command", ["report", "export"])
def test_a_folder_that_is_no_drive_gets_one_line(cli, tmp_path, command):
    status, _, error = cli(command, tmp_path)
    assert (status, error.count("\n"), "record:=DIR" in error) == (2, 1, True)
