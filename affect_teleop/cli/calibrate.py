"""`affect-teleop calibrate` records a person's ratings over two games, and trains their model."""

import argparse
import os
import sys
from contextlib import closing
from pathlib import Path

from affect_teleop.cli.command_source import open_command_source
from affect_teleop.cli.source_options import source_settings
from affect_teleop.cli.study_options import DEFAULT_STUDY
from affect_teleop.errors import require
from affect_teleop.settings import flatten
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.study.calibration import calibrate
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.protocol import load_protocol
from affect_teleop.study.rehearsal import ScriptedPlayer
from affect_teleop.study.screens import RealTimeClock

_REHEARSAL_STUDY = Path("rehearsal")
_EXIT_NO_MODEL = 1


def run(arguments: argparse.Namespace) -> int:
    """Run the session, and print its verdict."""
    settings = source_settings(arguments)
    has_source = any((settings.source, settings.recording, settings.sensor, settings.sensor_host))
    if arguments.rehearse:
        require(not has_source, "--rehearse makes its own signals: drop it, or the source")
        os.environ["SDL_VIDEODRIVER"] = "dummy"  # SDL reads this when the window is opened
    else:
        require(
            has_source,
            "name the sensors, with --sensor or --source (lsl, topics or serial); "
            "or use --rehearse to try it without any",
        )
    root = arguments.study or (_REHEARSAL_STUDY if arguments.rehearse else DEFAULT_STUDY)
    study = StudyFolder(root.expanduser())
    person = study.check_person(arguments.person)
    protocol = load_protocol(arguments.protocol)

    player = ScriptedPlayer(person) if arguments.rehearse else None
    source = player.source if player else open_command_source(settings, arguments.namespace)
    clock = player or RealTimeClock()
    may_resume = not arguments.new_day
    try:
        with closing(source):
            verdict = calibrate(study, person, protocol, source, clock, may_resume=may_resume)
    except KeyboardInterrupt:
        _say_how_to_go_on(arguments)
        raise
    if verdict is None:
        _say_how_to_go_on(arguments)
        return _EXIT_NO_MODEL
    print(verdict.report(_as_launch_arguments(settings)))
    return 0 if verdict.model else _EXIT_NO_MODEL


def _say_how_to_go_on(arguments: argparse.Namespace) -> None:
    command = "the same command without --new-day" if arguments.new_day else "the same command"
    print(f"stopped, with everything saved: {command} goes on", file=sys.stderr)


def _as_launch_arguments(settings: SourceSettings) -> list[str]:
    """The words that name the same source to `affect-teleop run`."""
    defaults = flatten(SourceSettings())
    return [
        f"{name}:={','.join(value) if isinstance(value, list) else value}"
        for name, value in flatten(settings).items()
        if value != defaults[name]
    ]
