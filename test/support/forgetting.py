"""A study of two people, P1 and P10, and what `forget` did to it."""

import os
import signal
from pathlib import Path

from affect_teleop.cli import main
from affect_teleop.signals.synthetic.study import write_synthetic_study
from affect_teleop.study.folder import StudyFolder
from support.drives import known_drive

FILES_STAY = 3  # the exit status


def driven_study(root):
    study = StudyFolder(root)
    study.prepare(is_synthetic=True)
    for person in ("P1", "P10"):
        known_drive(study.drives(person) / "first", person, root, note=f"said by {person}")
    return study


def rated_study(root, people=3):
    """Of S01, S02 and so on, with just enough signal to train on."""
    write_synthetic_study(root, people, channels=["eda"], epoch_s=70, baseline_s=70)
    return StudyFolder(root)


def train_words(study, output, *options):
    method = ("--target", "engagement", "--method", "tree")
    return ["train", study.labels, *method, "-o", output, *options]


def forget(cli, study, person):
    """The exit status, and the files that are named as staying."""
    status, output, error = cli("forget", "--person", person, "--study", study.root, "--yes")
    assert (f"{person} is erased" in output) == (status == 0), error
    lines = output.splitlines()
    return status, {Path(line[2:]) for line in lines if line[:3] == "  /" and "  (" not in line}


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def run_until_killed(words, calls, count):
    """Run a command in a child that is killed on its `count`th call to these functions of `os`.

    Gives whether it came to that.
    """
    if child := os.fork():
        return os.WIFSIGNALED(os.waitpid(child, 0)[1])
    try:
        made = []

        def counted(function):
            def call(*arguments, **options):
                made.append(function)
                if len(made) == count:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*arguments, **options)

            return call

        for name in calls:
            setattr(os, name, counted(getattr(os, name)))
        main([str(word) for word in words])
    finally:
        os._exit(0)
