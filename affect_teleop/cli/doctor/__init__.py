"""`affect-teleop doctor`: what this computer has, and what its gamepad and sensors deliver."""

import argparse
import sys
from contextlib import closing
from dataclasses import replace

from affect_teleop.cli.source_options import (
    open_command_source,
    source_settings,
)
from affect_teleop.errors import require

_LEAST_LIVE_S = 8.0  # a stream takes 5 s to be found and timed, and would pass for silent


def run(arguments: argparse.Namespace) -> int:
    """Status 1 says that the source which was named will not do."""
    from affect_teleop.cli.doctor import computer, gamepad_mapping, gamepads, signals
    from affect_teleop.models.model_file import load_model

    require(1 <= arguments.duration <= 600, "--duration must be from 1 to 600 s")
    joystick = gamepads.joystick_settings(arguments.config, arguments.namespace)
    if arguments.map_gamepad:
        print(gamepad_mapping.ask_for_mapping(joystick.device_name, arguments.duration))
        return 0
    settings = source_settings(arguments)
    model = load_model(arguments.model) if arguments.model else None
    is_named = bool(settings.source or settings.sensor or settings.recording)
    source = open_command_source(settings, arguments.namespace) if is_named else None

    streams, streams_text = computer.find_streams(settings.network)
    print(computer.report(gamepads.describe(joystick), streams_text), flush=True)
    if not is_named:
        gamepads.show_presses(joystick, arguments.duration)
    if source is None and streams:
        source = open_command_source(replace(settings, source="lsl"))
    channels: dict[str, signals.ChannelCheck] = {}
    if source is None:
        print("\nNo signals were checked: name a --sensor, --source or --recording.")
    else:
        with closing(source):
            duration_s = max(arguments.duration, _LEAST_LIVE_S if source.is_live else 0)
            if source.is_live:
                print(f"listening for {duration_s:g} s", file=sys.stderr)
            channels = signals.listen(source, duration_s)
        print(f"\nSignals of {source.label}\n{signals.channels_report(channels)}")
    is_usable = any(not check.fault for check in channels.values())
    if model:
        text, is_usable = signals.model_report(model, channels)
        print(f"\n{text}")
    return int(is_named and not is_usable)
