"""Commands that change labels.csv leave every other cell as somebody typed it."""

import itertools

import pytest

from affect_teleop.signals.labels import Epoch, read_labels
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.labelling import put_epoch
from affect_teleop.study.verdict import train_and_test
from support.calibration import Person, write_protocol
from support.forgetting import FILES_STAY, forget, rated_study

HEADER = "Participant,Day,Recording,Start (s),End (s),Condition,Engagement,Badge No.,Card,My Notes"
KEPT = [
    "P1,1,recordings\\P1\\day-1,0.50,40,Baseline,,007,12345678901234567890,n/a",
    'P1,1,recordings/P1/day-1,50,70,Pong., 4.0 ,1e3,=A1,"said ""no""\nand left"',
    "P1,1,recordings/P1/day-1,80,90,pong,n/a,,,Müde",
]
ERASED = 'P2,1,recordings/P2/day-1,0,40,baseline,,008,1,"two\nlines"'


def in_german(text):
    return text.replace(",", ";").replace("0.50", "0,50").replace("4.0", "4,0")


SAVED = {
    "plain": lambda text: text,
    "excel": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "german": in_german,
    "tabs": lambda text: text.replace(",", "\t"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "title": lambda text: 'Pilot "A,,\n\n' + text,
    "empty rows": lambda text: text + ",,,,,,,,,\n\n",
    "no last line end": lambda text: text.removesuffix("\n"),
}


@pytest.fixture
def study(tmp_path):
    study = StudyFolder(tmp_path / "study")
    study.prepare(is_synthetic=True)
    return study


def table(*rows):
    return "\n".join([HEADER, *rows]) + "\n"


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_forget_takes_out_their_rows_and_not_a_byte_more(cli, study, save):
    study.labels.write_bytes(save(table(KEPT[0], ERASED, *KEPT[1:])).encode())
    assert forget(cli, study, "P2") == (0, set())
    assert study.labels.read_bytes().decode() == save(table(*KEPT))


@pytest.mark.parametrize("name", [name for name in SAVED if name != "no last line end"])
def test_a_new_row_and_a_new_rating_are_typed_like_the_rest(study, name):
    save = SAVED[name]
    study.labels.write_bytes(save(table(*KEPT)).encode())
    epoch = Epoch("P1", 1, study.recordings("P1") / "day-1", 0.5, 40, "baseline", {"engagement": 2})
    put_epoch(study, epoch, ["engagement"])
    put_epoch(study, Epoch("P3", 2, study.root / "p3", 100.125, 120, "a", {"engagement": 7}), [])
    rated = KEPT[0].replace("Baseline,,", "Baseline,2,")
    expected = save(table(rated, *KEPT[1:], "P3,2,p3,100.125,120,a,7,,,"))
    assert study.labels.read_bytes().decode() == expected.replace(";100.125", ";100,125")


def test_new_columns_change_the_meaning_of_no_row(study):
    study.labels.write_text("person,file,start,end,Stage\nP1,a,0,40,baseline\nP1,a,50,60,pong")
    put_epoch(study, Epoch("P2", 2, study.root / "b", 0, 9, "=x, y", {"anger": 3}), ["boredom"])
    assert [(e.person, e.day, e.condition, e.ratings) for e in read_labels(study.root).epochs] == [
        ("P1", 1, "baseline", {}),
        ("P1", 1, "pong", {}),
        ("P2", 2, "=x, y", {"anger": 3}),
    ]


def test_a_session_adds_its_rows_under_hand_typed_ones(study, tmp_path):
    study.labels.write_bytes(table(*KEPT).encode())
    Person("P3").calibrate(study.root, write_protocol(tmp_path, ["anagrams-trivial"]))
    lines = study.labels.read_bytes().decode().split("\nP3,")
    assert len(lines) == 3
    assert lines[0].replace(",anxiety,boredom,frustration,anger", "") == "\n".join(
        [HEADER, *(f"{row},,,," for row in KEPT)]
    )


@pytest.mark.parametrize("cells", [["n/a", "coughed"], ["007", "008", "lost"]])
def test_a_column_added_by_hand_does_not_keep_a_session_from_its_model(tmp_path, cells):
    study = rated_study(tmp_path / "study", people=1)
    lines = itertools.zip_longest(study.labels.read_text().split(), ["note", *cells], fillvalue="")
    study.labels.write_text("".join(f"{line},{cell}\n" for line, cell in lines))
    assert train_and_test(study, "S01").model == study.model("S01")


def test_n_a_beside_a_word_is_a_remark(study):
    study.labels.write_text("person,recording,start,end,note\nP1,a,0,9,n/a\nP1,a,9,20,coughed\n")
    assert [each.remarks["note"] for each in read_labels(study.root).epochs] == ["n/a", "coughed"]


def test_their_last_row_takes_no_heading_with_it_and_a_note_on_them_is_named(cli, study):
    study.labels.write_text(table(ERASED, "# P2 withdrew"))
    assert forget(cli, study, "P2") == (FILES_STAY, {study.labels})
    assert study.labels.read_text() == table("# P2 withdrew")
