"""The robot's voice: a shipped clip for each built-in phrase, and espeak-ng for changed ones."""

import ctypes
import queue
import re
import subprocess
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.errors import require
from affect_teleop.settings import Settings
from affect_teleop.speech.mixer import Mixer, SoundError

CLIPS = Path(__file__).with_name("clips")

_SYNTHESIS_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class SpeechSettings(Settings):
    """The speech node's parameters. The launcher copies the phrases from the arbiter."""

    phrases: Phrases = Phrases()


def clip_path(text: str) -> Path:
    """Where a text's clip would be. It is named after the text, so it never holds other words."""
    opening = "-".join(re.findall("[a-z]+", text.lower())[:3])
    return CLIPS / f"{opening}-{zlib.crc32(text.encode()):08x}.ogg"


def check_phrases(phrases: Phrases) -> None:
    """Raise a `UserError` if a phrase has no clip and cannot be synthesised."""
    for name, text in vars(phrases).items():
        require(
            not text or clip_path(text).exists() or bool(which("espeak-ng")),
            f"phrases.{name} is not built in: install espeak-ng to have it spoken",
        )


def synthesise(text: str) -> bytes:
    """The contents of a WAV file in which espeak-ng speaks the text."""
    # The text goes in on standard input, where it cannot be taken for an option.
    command = ["espeak-ng", "-v", "en-gb", "-s", "170", "-b", "1", "--stdin", "--stdout"]
    return subprocess.run(
        command, input=text.encode(), capture_output=True, check=True, timeout=_SYNTHESIS_TIMEOUT_S
    ).stdout


class Loudspeaker:
    """Prepares the sound of every phrase, and plays one at a time.

    Attributes
    ----------
    fault
        Why some or all of the phrases cannot be heard, or empty text.
    """

    def __init__(self, phrases: Phrases) -> None:
        self.fault = ""
        self._warnings = set(phrases.warnings.values())
        self._is_last_a_warning = False
        self._sounds: dict[str, ctypes.c_void_p] = {}
        try:
            self.mixer = Mixer()
        except SoundError as error:
            self.fault = f"no sound device, so speech is shown but not heard ({error})"
            return
        for name, text in vars(phrases).items():
            if text:
                self._prepare(name, text)

    def say(self, text: str) -> bool:
        """Start a phrase, and give whether it was started.

        It interrupts whatever is playing, except that an announcement yields to a warning.
        """
        if text not in self._sounds:
            return False
        is_warning = text in self._warnings
        if self._is_last_a_warning and not is_warning and self.mixer.is_playing:
            return False
        self._is_last_a_warning = is_warning
        self.mixer.play(self._sounds[text])
        return True

    def _prepare(self, name: str, text: str) -> None:
        clip = clip_path(text)
        try:
            sound_file = clip.read_bytes() if clip.exists() else synthesise(text)
            self._sounds[text] = self.mixer.load(sound_file)
        except (OSError, subprocess.SubprocessError, SoundError) as error:
            self.fault = f"phrases.{name} is shown but not heard: check espeak-ng ({error})"


class BackgroundLoudspeaker:
    """A `Loudspeaker` in a thread of its own, so that sound never holds up the caller."""

    def __init__(self, phrases: Phrases) -> None:
        self._loudspeaker: Loudspeaker | None = None
        self._next_text: queue.Queue[str] = queue.Queue(maxsize=1)
        threading.Thread(target=self._speak, args=(phrases,), daemon=True).start()

    @property
    def is_ready(self) -> bool:
        """Whether the attempt to open the device and prepare the phrases is over."""
        return self._loudspeaker is not None

    @property
    def fault(self) -> str:
        """Why some or all of the phrases cannot be heard, or empty text."""
        return self._loudspeaker.fault if self._loudspeaker else ""

    def say(self, text: str) -> None:
        """Have a phrase played. It replaces one that is still waiting, which would be stale."""
        with suppress(queue.Empty):
            self._next_text.get_nowait()
        self._next_text.put_nowait(text)

    def _speak(self, phrases: Phrases) -> None:
        self._loudspeaker = Loudspeaker(phrases)
        while True:
            self._loudspeaker.say(self._next_text.get())
