"""The `affect-teleop` command.

A command is a module here with `add_arguments(parser)` and `run(arguments)`, plus a line of
`COMMANDS`. Only the chosen one is imported, and it imports heavy libraries inside `run`, so that
help is instant.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from affect_teleop import __version__
from affect_teleop.errors import UserError
from affect_teleop.process import discard_output

COMMANDS = {
    "demo": "run the whole system on the simulator, with a synthetic operator",
    "run": "start the node graph, with the arguments of teleop.launch.py",
    "doctor": "check ROS, gamepads, serial ports, sound and sensors",
    "inspect": "list the channels of a recording",
    "events": "find beats, pulses, skin responses, blinks or ejections",
    "features": "compute features over sliding windows",
    "train": "fit a model to labelled recordings",
    "predict": "estimate once a second over a recording, as a live run does",
    "evaluate": "score a method on people, days or epochs that it never saw",
    "dataset": "download a public data set and write its labels",
    "calibrate": "record a person's ratings over two games, and train their model",
    "report": "write a page about a recorded drive",
    "export": "write a drive or a study as CSV files",
    "forget": "erase a person's data and models",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see {self.prog} --help")


def parse_command(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="affect-teleop", description="Teleoperation that adapts to engagement.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words and words[0] == name:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser.parse_args(words)


def main(words: Sequence[str] | None = None) -> int:
    try:
        arguments = parse_command(sys.argv[1:] if words is None else words)
        status: int = arguments.run_command(arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wanted, as with `| head`; keep the final flush quiet too.
        discard_output()
        return 0
    except (UserError, OSError) as error:
        print(f"affect-teleop: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
