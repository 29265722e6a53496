"""The suite's own rule for skipped tests, tried on a small suite in another process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = {
    # As if `wfdb` were not installed: only the last finder is asked for it.
    "conftest.py": """
import importlib.machinery as machinery
find = machinery.PathFinder.find_spec
machinery.PathFinder.find_spec = lambda name, *more: None if name == "wfdb" else find(name, *more)
pytest_plugins = ["support.skips"]
""",
    "test_at_collection.py": "import wfdb\ndef test_a(): assert wfdb",
    "test_while_running.py": """
import pytest
from affect_teleop.errors import import_extra
def test_extra(): assert import_extra("wfdb", extra="formats", purpose="this")
def test_desktop(): pytest.skip("needs Xvfb")
def test_launch(): pytest.skip("needs launch_ros")
""",
}


@pytest.mark.parametrize(
    ("ci", "summary"), [("", "4 skipped"), ("true", "2 failed, 1 skipped, 1 error")]
)
def test_a_missing_extra_skips_and_in_ci_a_skip_fails(tmp_path, ci, summary):
    for name, text in SUITE.items():
        (tmp_path / name).write_text(text)
    folders = os.pathsep.join(map(str, Path(__file__).parents[:2]))
    output = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTEST_ADDOPTS": "", "PYTHONPATH": folders},
        capture_output=True,
        text=True,
    ).stdout
    assert output.splitlines()[-1].startswith(summary), output
