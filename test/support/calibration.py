"""Short sessions, played through pygame's events by a person who can be told what to do."""

import yaml

from affect_teleop.sdl import pygame
from affect_teleop.study.calibration import calibrate
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.protocol import load_protocol
from affect_teleop.study.rehearsal import ScriptedPlayer
from affect_teleop.study.screens import QuestionScreen
from support.console import post


def write_protocol(
    folder, conditions=("anagrams-trivial", "pong-balanced"), duration_s=20, count=1
):
    path = folder / "short.yaml"
    epochs = [{"condition": name, "duration_s": duration_s, "count": count} for name in conditions]
    path.write_text(yaml.safe_dump({"baseline_s": 40, "sittings": epochs}))
    return path


class Person(ScriptedPlayer):
    """Calls `interfere(person, screen)` on each frame, and closes the window if it gives True."""

    def __init__(self, name="P01", interfere=lambda person, screen: False):
        super().__init__(name)
        self.name, self.screens, self._interfere = name, [], interfere

    def tick(self, screen):
        if screen not in self.screens:
            self.screens.append(screen)
        if self._interfere(self, screen):
            post(pygame.QUIT)
        return super().tick(screen)

    def seen(self, kind):
        return [screen for screen in self.screens if isinstance(screen, kind)]

    def calibrate(self, root, protocol, **options):
        protocol = load_protocol(str(protocol))
        return calibrate(StudyFolder(root), self.name, protocol, self.source, self, **options)


def leave_at_question(number):
    return lambda person, _screen: len(person.seen(QuestionScreen)) == number
