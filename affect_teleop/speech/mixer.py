"""Plays sounds through the SDL_mixer library that comes with pygame.

The library is called directly, because pygame holds Python's lock while it opens the sound device.
A sound server that hangs would then freeze the witness, which runs in the same process. ctypes
releases the lock during every call, and not importing pygame saves memory too.
"""

import ctypes
from importlib.machinery import PathFinder
from importlib.util import find_spec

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
