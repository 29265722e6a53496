"""Render the built-in phrases to affect_teleop/speech/clips. It needs espeak-ng and sox."""

import subprocess

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.speech.voice import CLIPS, clip_path, synthesise


def main():
    texts = {clip_path(text): text for text in vars(Phrases()).values()}
    for clip, text in texts.items():
        if not clip.exists():
            encode = ["sox", "-V1", "-R", "-t", "wav", "-", "-C", "0", clip, "norm", "-2"]
            subprocess.run(encode, input=synthesise(text), check=True)
    for unused_clip in set(CLIPS.glob("*.ogg")) - texts.keys():
        unused_clip.unlink()


if __name__ == "__main__":
    main()
