"""Plays one sentence at a time. Nothing is queued, so nothing is stale."""

import io

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.behavior.voice import sound_file
from affect_teleop.sdl import pygame, start_mixer


class Loudspeaker:
    def __init__(self, phrases: Phrases) -> None:
        self._phrases = phrases
        self._is_warning = False
        self._sounds: dict[str, pygame.mixer.Sound] = {}
        self.fault = ""
        try:
            start_mixer()
        except (pygame.error, NotImplementedError) as error:
            self.fault = f"no sound device, so speech is shown but not heard ({error})"
            return
        self._channel = pygame.mixer.Channel(0)
        for text in filter(None, vars(phrases).values()):
            self._sounds[text] = pygame.mixer.Sound(file=io.BytesIO(sound_file(text)))

    def say(self, text: str) -> bool:
        """Interrupts whatever is playing, except that an announcement yields to a warning."""
        if text not in self._sounds:
            return False
        is_warning = self._phrases.is_warning(text)
        if self._is_warning and not is_warning and self._channel.get_busy():
            return False
        self._is_warning = is_warning
        self._channel.play(self._sounds[text])
        return True
