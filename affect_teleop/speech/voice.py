"""The sound of each phrase: a shipped clip, or espeak-ng for changed words.

Plays one sentence at a time. Nothing is queued, so nothing is stale.
"""

import io
import re
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.errors import UserError
from affect_teleop.sdl import pygame, start_mixer

CLIPS = Path(__file__).with_name("clips")


@dataclass(frozen=True)
class SpeechSettings:
    phrases: Phrases = Phrases()  # the launcher copies the arbiter's


def clip_path(text: str) -> Path:
    """Named after the text, so that a changed phrase can never play the old words."""
    opening = "-".join(re.findall("[a-z]+", text.lower())[:3])
    return CLIPS / f"{opening}-{zlib.crc32(text.encode()):08x}.ogg"


def check_phrases(phrases: Phrases) -> None:
    for name, text in vars(phrases).items():
        if text and not clip_path(text).exists() and not which("espeak-ng"):
            raise UserError(f"phrases.{name} is not built in: install espeak-ng to have it spoken")


def render_wav(text: str) -> bytes:
    # The text goes in on standard input, where it cannot be taken for an option.
    words = ["espeak-ng", "-v", "en-gb", "-s", "170", "-b", "1", "--stdin", "--stdout"]
    return subprocess.run(words, input=text.encode(), capture_output=True, check=True).stdout


def sound_file(text: str) -> bytes:
    clip = clip_path(text)
    return clip.read_bytes() if clip.exists() else render_wav(text)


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
