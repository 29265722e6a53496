"""`affect-teleop export` writes a drive or a study as CSV files."""

import argparse

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.cli.recording_options import print_notes
from affect_teleop.drives.export import TRIALS_TABLE, export_drive, export_study
from affect_teleop.drives.log import DriveLog
from affect_teleop.errors import require
from affect_teleop.study.folder import StudyFolder


def run(arguments: argparse.Namespace) -> None:
    """Write the files, and print their paths."""
    folder = arguments.folder
    output = arguments.output or folder
    is_output_a_file = output.suffix.lower() == ".csv" and not output.is_dir()
    if DriveFolder(folder).is_drive:
        require(not is_output_a_file, "a drive makes several CSV files: give -o a folder")
        log = DriveLog(folder)
        for path in export_drive(log, output, with_samples=arguments.samples):
            print(path)
        print_notes(log.notes)
    else:
        require(not arguments.samples, "--samples is for one drive: name it, or drop the option")
        notes: list[str] = []
        path = output if is_output_a_file else output / TRIALS_TABLE
        print(export_study(StudyFolder(folder), path, notes))
        print_notes(notes)
