"""The sound of each phrase: a shipped clip, or espeak-ng for changed words."""

import re
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.errors import UserError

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
