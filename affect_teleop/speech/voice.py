"""The robot's voice: a shipped clip for each built-in phrase, and espeak-ng for changed ones.

Sounds are played by the SDL_mixer library that comes with pygame. It is called directly, because
pygame holds Python's lock while it opens the sound device. A sound server that hangs would then
freeze the story, which runs in the same process. ctypes releases the lock during every call.
"""

import ctypes
import queue
import re
import subprocess
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from shutil import which

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.errors import require
from affect_teleop.settings import Settings
from affect_teleop.terminal import discarding_standard_error

_INIT_AUDIO = 0x10
_SIGNED_16_BIT = 0x8010
_RATE_HZ = 22050  # espeak-ng's own rate; in mono, it needs a quarter of the default's memory
_BUFFER_SAMPLES = 1024
_CHANNEL = 0
_NO_REPEATS = 0
_NO_TIME_LIMIT = -1


class SoundError(Exception):
    """SDL cannot open the sound device or decode a sound."""


def _load_library() -> ctypes.CDLL:
    """pygame's mixer module, through which SDL's and SDL_mixer's functions are found."""
    pygame = find_spec("pygame")
    mixer = pygame and PathFinder.find_spec("mixer", pygame.submodule_search_locations)
    if not (mixer and mixer.origin):
        raise SoundError("pygame has no mixer")
    try:
        library = ctypes.CDLL(mixer.origin)
    except OSError as error:
        raise SoundError(str(error)) from error
    library.SDL_GetError.restype = ctypes.c_char_p
    library.SDL_RWFromConstMem.restype = ctypes.c_void_p
    library.Mix_LoadWAV_RW.restype = ctypes.c_void_p
    return library


class Mixer:
    """The open sound device, which plays one sound at a time. Raises `SoundError` without one."""

    def __init__(self) -> None:
        self._sdl = sdl = _load_library()
        sdl.SDL_SetHint(b"SDL_NO_SIGNAL_HANDLERS", b"1")  # or SIGTERM would become an SDL event
        # Without a device, ALSA prints a page of complaints.
        with discarding_standard_error():
            is_open = sdl.SDL_InitSubSystem(_INIT_AUDIO) == 0 and (
                sdl.Mix_OpenAudioDevice(_RATE_HZ, _SIGNED_16_BIT, 1, _BUFFER_SAMPLES, None, 0) == 0
            )
        if not is_open:
            raise self._error()

    @property
    def is_playing(self) -> bool:
        return bool(self._sdl.Mix_Playing(_CHANNEL))

    def load(self, sound_file: bytes) -> ctypes.c_void_p:
        """Decode the contents of an Ogg or WAV file, and give the sound to play."""
        stream = ctypes.c_void_p(self._sdl.SDL_RWFromConstMem(sound_file, len(sound_file)))
        sound = self._sdl.Mix_LoadWAV_RW(stream, True)  # which frees the stream
        if not sound:
            raise self._error()
        return ctypes.c_void_p(sound)

    def play(self, sound: ctypes.c_void_p) -> None:
        """Start a sound in place of the one that is playing."""
        self._sdl.Mix_PlayChannelTimed(_CHANNEL, sound, _NO_REPEATS, _NO_TIME_LIMIT)

    def close(self) -> None:
        """Give the device back."""
        self._sdl.Mix_CloseAudio()
        self._sdl.SDL_QuitSubSystem(_INIT_AUDIO)

    def _error(self) -> SoundError:
        return SoundError(self._sdl.SDL_GetError().decode(errors="replace"))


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
