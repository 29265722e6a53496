"""`affect-teleop doctor`: what this computer has, and what its gamepad and sensors deliver."""

import argparse
import sys
from contextlib import closing
from dataclasses import replace

from affect_teleop.cli.command_source import open_command_source
from affect_teleop.cli.doctor import computer, gamepads, signals
from affect_teleop.cli.source_options import source_settings
from affect_teleop.errors import require
from affect_teleop.models.model_file import load_model
from affect_teleop.sources.source import Source

# A stream takes 5 s to be found and timed. With less time than this, it would pass for silent.
_LEAST_LIVE_DURATION_S = 8.0


def run(arguments: argparse.Namespace) -> int:
    """Print the findings. The exit status is 1 if a source was named and will not do."""
    require(1 <= arguments.duration <= 600, "--duration must be from 1 to 600 s")
    joystick = gamepads.joystick_settings(arguments.config, arguments.namespace)
    if arguments.map_gamepad:
        print(gamepads.ask_for_mapping(joystick.device_name, arguments.duration))
        return 0

    # These come first, so that a mistake in them is reported before anything is printed.
    settings = source_settings(arguments)
    model = load_model(arguments.model) if arguments.model else None
    is_source_named = bool(settings.source or settings.sensor or settings.recording)
    source = open_command_source(settings, arguments.namespace) if is_source_named else None

    streams, stream_lines = computer.find_streams(settings.network)
    print(computer.report(gamepads.describe(joystick), stream_lines), flush=True)
    if not is_source_named:
        gamepads.show_presses(joystick, arguments.duration)
        if streams:
            source = open_command_source(replace(settings, source="lsl"))

    checks = {}
    if source:
        with closing(source):
            checks = _check_signals(source, arguments.duration)
    else:
        print("\nNo signals were checked: name a --sensor, --source or --recording.")
    is_usable = any(not check.reason for check in checks.values())
    if model:
        text, is_usable = signals.model_report(model, checks)
        print(f"\n{text}")
    return 1 if is_source_named and not is_usable else 0


def _check_signals(source: Source, duration_s: float) -> dict[str, signals.ChannelCheck]:
    if source.is_live:
        duration_s = max(duration_s, _LEAST_LIVE_DURATION_S)
        print(f"listening for {duration_s:g} s", file=sys.stderr)
    checks = signals.listen(source, duration_s)
    print(f"\nSignals of {source.label}\n{signals.channels_report(checks)}")
    return checks
