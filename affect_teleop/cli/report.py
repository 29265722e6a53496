"""`affect-teleop report`."""

import argparse
from pathlib import Path

from affect_teleop.cli.recording_options import print_notes
from affect_teleop.settings import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("drive", type=Path, metavar="DRIVE", help="a recorded drive's folder")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PATH",
        help="an .html file, or a folder for report.html (default: the drive's folder)",
    )


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.study.drives.log import DriveLog
    from affect_teleop.study.drives.report.page import write_report
    from affect_teleop.study.outputs import Origin

    path = arguments.output or arguments.drive
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        require(not path.is_file(), f"{path} exists and is no page: give -o a name ending in .html")
        path /= "report.html"
    log = DriveLog(arguments.drive)
    with Origin(drives=[log.folder]).writing(path) as draft:
        write_report(log, draft)
    print(path)
    print_notes(log.notes)
