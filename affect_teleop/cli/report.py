"""`affect-teleop report` writes a page about a recorded drive."""

import argparse

from affect_teleop.cli.recording_options import print_notes
from affect_teleop.drives.log import DriveLog
from affect_teleop.drives.report import write_report
from affect_teleop.errors import require
from affect_teleop.study.outputs import Origin


def run(arguments: argparse.Namespace) -> None:
    """Write the page, and print its path."""
    path = arguments.output or arguments.drive
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        require(not path.is_file(), f"{path} exists and is no page: give -o a name ending in .html")
        path /= "report.html"
    log = DriveLog(arguments.drive)
    with Origin(drives=[log.folder]).writing(path) as draft:
        write_report(log, draft)
    print(path)
    print_notes(log.notes)
