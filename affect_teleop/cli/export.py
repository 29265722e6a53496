"""`affect-teleop export`."""

import argparse

from affect_teleop.cli.recording_options import print_notes
from affect_teleop.errors import require


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.bag.folder import DriveFolder
    from affect_teleop.drives.export import export_drive, export_study
    from affect_teleop.drives.filing import TRIALS_TABLE
    from affect_teleop.drives.log import DriveLog
    from affect_teleop.study.folder import StudyFolder

    folder, output = arguments.folder, arguments.output or arguments.folder
    names_file = output.suffix.lower() == ".csv" and not output.is_dir()
    notes: list[str] = []
    if DriveFolder(folder).is_drive:
        require(not names_file, "a drive makes several CSV files: give -o a folder")
        log = DriveLog(folder)
        print(*export_drive(log, output, with_samples=arguments.samples), sep="\n")
        notes = log.notes
    else:
        require(not arguments.samples, "--samples is for one drive: name it, or drop the option")
        path = output if names_file else output / TRIALS_TABLE
        print(export_study(StudyFolder(folder), path, notes))
    print_notes(notes)
