"""Readers of other packages, found through real entry points."""

import json
import subprocess
import sys
import zipfile
from textwrap import dedent

import pytest

from affect_teleop import plugins
from affect_teleop.errors import UserError
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording

OUTSIDE = """
    from dataclasses import dataclass

    import numpy as np

    from affect_teleop.readers.reader import RawChannel, RawRecording, Reader, Timing
    from affect_teleop.settings import Settings, setting

    @dataclass(frozen=True)
    class RingSettings(Settings):
        rate_hz: float = setting(4.0, "the ring's sampling rate", bounds=(1, 64))

    class Ring(Reader):
        suffixes = (".ring",)
        Settings = RingSettings

        def read(self, file):
            timing = Timing(self.settings.rate_hz)
            return RawRecording([RawChannel("GSR", np.loadtxt(file.path), timing, "kohm")])

    class Marked(Reader):
        suffixes = (".csv",)
        signature = "# marked"

        def read(self, file):
            return RawRecording([RawChannel("HR", [70, 71], Timing(1))])

    class Archive(Marked):
        suffixes = (".zip",)
        signature = ""

    class Session(Marked):
        suffixes = (".session",)
        signature = ""
        reads_whole_folder = True

    class FailsToRecognise(Reader):
        def recognises(self, file):
            raise KeyError("oops")

        def main_file(self, path):
            raise KeyError("oops")

    class FailsToStart(Reader):
        def __init__(self):
            pass

    class ForgetsTheComma(Reader):
        suffixes = (".other")

    def no_reader():
        pass

    class Careless(Reader):
        suffixes = (".bad",)

        def read(self, file):
            return eval(file.path.read_text())
"""
TABLE = "time_s,eda\n0,5.0\n0.25,5.5\n0.5,6.0\n"


def forget_plugins():
    plugins._all_entry_points.cache_clear()
    plugins.load.cache_clear()
    sys.modules.pop("outside_readers", None)


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Installs a package that registers these objects of `OUTSIDE` as readers, in this order."""

    def install(**objects):
        site = tmp_path_factory.mktemp("site")
        (site / "outside_readers.py").write_text(dedent(OUTSIDE))
        metadata = site / "outside_readers-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: outside_readers\nVersion: 1\n")
        lines = [f"{name} = outside_readers:{each}" for name, each in objects.items()]
        (metadata / "entry_points.txt").write_text("\n".join([f"[{plugins.READERS}]", *lines]))
        monkeypatch.syspath_prepend(site)
        forget_plugins()

    yield install
    forget_plugins()


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def channels(path, **options):
    return set(read_recording(path, ReadOptions(**options)).signals)


def test_an_outside_format_is_converted_and_joined_with_ours(install, write, tmp_path):
    install(ring="Ring")
    write("ada.RING", "200\n250\n")
    write("watch.csv", "time_s,hr\n0,70\n1,71\n2,72\n")
    signals = read_recording(tmp_path).signals
    assert (list(signals["eda"].values), signals["eda"].rate_hz) == ([5, 4], 4)
    assert list(signals["hr"].values) == [70, 71, 72]


def test_a_readers_settings_are_set_in_python_and_on_the_command_line(install, write, cli):
    install(ring="Ring")
    path = write("ada.ring", "200\n250\n")
    options = ReadOptions(reader_settings={"ring.rate_hz": 16})
    assert read_recording(path, options).signals["eda"].rate_hz == 16
    _, out, _ = cli("inspect", path, "--json", "--reader-setting", "ring.rate_hz=8")
    assert json.loads(out)["channels"][0]["rate_hz"] == 8


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--reader-setting ring.rate_hz=100", "ring.rate_hz must be from 1 to 64"),
        ("--reader-setting ring.rate=8", "did you mean ring.rate_hz?"),
        ("--reader-setting ring.rate_hz", "incomplete"),
        ("--reader-setting rate_hz=8", "READER.NAME=VALUE"),
        ("--reader-setting .rate_hz=8", "READER.NAME=VALUE"),
        ("--reader-setting rign.rate_hz=8", "did you mean ring?"),
        ("--reader-setting edf.rate_hz=8", "the reader edf has no settings"),
        ("--reader rign", "did you mean ring?"),
        ("--reader broken", "the reader broken cannot be loaded"),
    ],
)
def test_a_mistyped_reader_or_setting_is_never_ignored(install, write, cli, words, cause):
    install(ring="Ring", broken="Missing")
    status, _, err = cli("inspect", write("ada.ring", "200\n250\n"), *words.split())
    assert status == 2
    assert cause in err


@pytest.mark.parametrize("name", ["aaa", "zzz"])
def test_an_outside_reader_wins_over_the_table_reader_whatever_its_name(install, write, name):
    install(**{name: "Marked"})
    marked = write("marked.csv", f"# marked\n{TABLE}")
    assert channels(marked) == {"hr"}
    assert channels(marked, reader="table") == {"eda"}
    assert channels(write("plain.csv", TABLE)) == {"eda"}


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_two_readers_that_claim_a_file_are_named_and_the_user_chooses(
    install, write, cli, tmp_path, names
):
    install(**dict.fromkeys(names, "Marked"))
    marked = write("marked.csv", f"# marked\n{TABLE}")
    write("plain.csv", TABLE)
    for path in (marked, tmp_path):
        status, _, err = cli("inspect", path)
        assert status == 2
        assert (
            "marked.csv: the readers a and b each recognise it: choose one, as in --reader" in err
        )
    assert channels(tmp_path, reader="b") == {"hr", "eda"}


def test_a_named_reader_reads_a_file_that_nothing_recognises(write):
    assert channels(write("skin.log", TABLE), reader="table") == {"eda"}


@pytest.mark.parametrize(
    "broken", ["Missing", "no_reader", "ForgetsTheComma", "FailsToStart", "FailsToRecognise"]
)
def test_a_broken_reader_blocks_nothing_and_is_named_when_nothing_reads_a_file(
    install, write, tmp_path, broken
):
    install(broken=broken)
    unreadable = write("ada.ring", "200\n")
    with pytest.raises(UserError, match=r"holds no recording.*the reader broken"):
        read_recording(tmp_path)
    recording = read_recording(write("plain.csv", TABLE))
    assert (list(recording.signals), recording.notes) == (["eda"], ())
    assert channels(tmp_path) == {"eda"}
    for path in (unreadable, write("prose.csv", "no table\nat all\n")):
        with pytest.raises(UserError, match="; also, the reader broken"):
            read_recording(path)


def test_a_damaged_file_is_not_blamed_on_the_readers(write):
    with pytest.raises(UserError, match="it is damaged") as refusal:
        read_recording(write("skin.csv.gz", TABLE))
    assert "reader" not in str(refusal.value).partition("skin.csv.gz")[2]


def test_an_unsupported_file_lists_the_outside_formats_too(install, write):
    install(ring="Ring")
    with pytest.raises(UserError, match=r"not supported: give .*\.edf, .*\.ring"):
        read_recording(write("ada.doc", ""))


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("1 / 0", "failed .ZeroDivisionError"),
        ("RawChannel('EDA', [5], Timing(4, np.nan))", "gives EDA no start"),
        ("None", "failed .AttributeError"),
        ("RawChannel('EDA', lambda: 1 / 0, Timing(4))", "failed .ZeroDivisionError"),
        ("RawChannel('EDA', [[5, 6], [5, 6]], Timing(4))", "gives EDA more than one column"),
        ("RawChannel('EDA', [5], Timing(4), channel='gsr')", "gives EDA the unknown channel"),
        ("RawChannel('EDA', [5], Timing(4, 0, np.arange(2.0)))", "gives EDA another number"),
        ("RawChannel('EDA', [5, 6], Timing(4, 0, [9, 0]))", "gives EDA stamps that"),
        ("RawChannel('EDA', [5, 6], Timing(4, 0, np.array([0, np.nan])))", "gives EDA stamps that"),
    ],
)
def test_a_readers_mistake_gets_one_line_that_names_it(install, write, result, cause):
    install(careless="Careless")
    path = write("a.bad", f"RawRecording([{result}])" if "RawChannel" in result else result)
    with pytest.raises(UserError, match=f"the reader careless {cause}"):
        read_recording(path)


def test_a_zip_is_opened_as_a_folder_unless_a_reader_recognises_it(install, tmp_path):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("ada.ring", "200\n250\n")
    install(ring="Ring")
    with pytest.raises(UserError, match=r"ada\.ring: .*unpack it first"):
        read_recording(path)
    install(archive="Archive")
    assert channels(path) == {"hr"}


def test_a_file_may_stand_for_its_whole_folder(install, write, tmp_path):
    install(session="Session")
    write("a.csv", TABLE)
    write("b.session", "")
    assert channels(tmp_path) == {"hr"}


def test_reading_a_csv_file_imports_no_library_of_another_format(write):
    script = (
        "import sys; from affect_teleop.readers.read import read_recording; "
        "read_recording(sys.argv[1]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, write("plain.csv", TABLE)]
    modules = set(
        subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    )
    assert "affect_teleop.readers.formats.drive" in modules
    libraries = {"bioread", "edfio", "mcap", "openpyxl", "pyxdf", "rosbags", "scipy", "wfdb"}
    assert not modules & libraries
    assert "affect_teleop.bag" not in modules
