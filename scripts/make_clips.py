"""Render the built-in phrases to affect_teleop/speech/clips. Needs espeak-ng and sox."""

import subprocess

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.speech.voice import CLIPS, clip_path, render_wav

CLIPS.mkdir(exist_ok=True)
for old_clip in CLIPS.glob("*.ogg"):
    old_clip.unlink()
for text in vars(Phrases()).values():
    encode = ["sox", "-V1", "-R", "-t", "wav", "-", "-C", "0", clip_path(text), "norm", "-2"]
    subprocess.run(encode, input=render_wav(text), check=True)
