"""`affect-teleop calibrate`."""

import argparse
import os
import sys
from contextlib import closing
from pathlib import Path

from affect_teleop.cli.source_options import (
    open_command_source,
    source_settings,
)
from affect_teleop.errors import require
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.study.folder import StudyFolder


def run(arguments: argparse.Namespace) -> int:
    settings = source_settings(arguments)
    names_source = bool(settings.source or settings.recording or settings.sensor)
    if arguments.rehearse:
        require(not names_source, "--rehearse makes its own signals: drop it, or the source")
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    else:
        require(
            names_source,
            "name the sensors, with --sensor or --source (lsl, topics or serial); "
            "or use --rehearse to try it without any",
        )
    root = arguments.study or Path("rehearsal" if arguments.rehearse else "study")
    study = StudyFolder(root.expanduser())
    person = study.check_person(arguments.person)

    from affect_teleop.study.calibration import calibrate
    from affect_teleop.study.protocol import load_protocol
    from affect_teleop.study.rehearsal import ScriptedPlayer
    from affect_teleop.study.stage import RealTime

    protocol = load_protocol(arguments.protocol)
    player = ScriptedPlayer(person) if arguments.rehearse else None
    source = player.source if player else open_command_source(settings, arguments.namespace)
    command = "the same command without --new-day" if arguments.new_day else "the same command"
    stopped = f"stopped, with everything saved: {command} goes on"
    with closing(source):
        try:
            pace, may_resume = player or RealTime(), not arguments.new_day
            verdict = calibrate(study, person, protocol, source, pace, may_resume=may_resume)
        except KeyboardInterrupt:
            print(stopped, file=sys.stderr)
            raise
    if verdict is None:
        print(stopped, file=sys.stderr)
        return 1
    print(verdict.report(_launch_arguments(settings)))
    return 0 if verdict.model else 1


def _launch_arguments(settings: SourceSettings) -> list[str]:
    """The same source, as `run` is told it."""
    defaults = vars(SourceSettings())
    return [
        f"{name}:={','.join(value) if isinstance(value, tuple) else value}"
        for name, value in vars(settings).items()
        if value != defaults[name]
    ]
