import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from affect_teleop.readers import noneeg


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(data, tmp_path, monkeypatch):
    """The set's files on a loopback server, which stands in for PhysioNet."""
    served = tmp_path / "served"
    served.mkdir()
    for path in (data / "affect/noneeg/recordings").glob("*/*"):
        shutil.copyfile(path, served / path.name)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(noneeg, "URL", f"http://127.0.0.1:{server.server_port}")
        yield served
        server.shutdown()


def test_the_download_reproduces_the_published_labels(cli, data, mirror, tmp_path):
    published = data / "affect/noneeg"
    people = [int(home.name[1:]) for home in sorted((published / "recordings").iterdir())]
    folder = tmp_path / "set"
    status, out, err = cli("dataset", "noneeg", folder, "--people", *people, "--mirror", noneeg.URL)
    assert (status, out) == (0, f"{folder / 'labels.csv'}\n")
    assert "Birjandtalab" in err
    assert (folder / "labels.csv").read_text() == (published / "labels.csv").read_text()
    for path in published.glob("recordings/*/*"):
        copy = folder / path.relative_to(published)
        assert (copy.read_bytes(), copy.stat().st_mode & 0o77) == (path.read_bytes(), 0)


def test_a_broken_download_keeps_whole_people_and_can_be_repeated(cli, mirror, tmp_path):
    folder = tmp_path / "set"
    missing = (mirror / "Subject2_SpO2HR.dat").rename(tmp_path / "Subject2_SpO2HR.dat")
    status, _, err = cli("dataset", "noneeg", folder, "--people", 1, 2)
    assert status == 2
    assert "Subject2_SpO2HR.dat cannot be downloaded" in err
    assert [home.name for home in (folder / "recordings").iterdir()] == ["s01"]
    missing.rename(mirror / missing.name)
    (mirror / "Subject1_SpO2HR.dat").unlink()
    assert cli("dataset", "noneeg", folder, "--people", 1, 2)[0] == 0
    assert len((folder / "labels.csv").read_text().splitlines()) == 1 + 2 * 8


def test_the_labels_of_another_study_are_not_overwritten(cli, mirror, tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    status, _, err = cli("dataset", "noneeg", tmp_path, "--people", 1)
    assert (status, (tmp_path / "labels.csv").read_text()) == (2, "mine")
    assert "empty folder" in err
