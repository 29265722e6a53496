"""The clips, the synthesiser and the sound device."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.errors import UserError
from affect_teleop.sdl import pygame
from affect_teleop.speech.voice import CLIPS, Loudspeaker, check_phrases, clip_path
from support.ros import wait_until


@pytest.fixture
def heard(tmp_path, monkeypatch):
    """Says a sentence through SDL's disk driver, and gives the seconds of sound that came out."""
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(tmp_path / "sound.raw"))
    monkeypatch.setenv("SDL_DISKAUDIODELAY", "1")

    def say(phrases, text):
        loudspeaker = Loudspeaker(phrases)
        with closing(loudspeaker.mixer):
            assert loudspeaker.say(text)
            wait_until(lambda: not loudspeaker.mixer.is_playing)
        loud = np.flatnonzero(np.abs(np.fromfile(tmp_path / "sound.raw", np.int16)) > 1000)
        return (loud[-1] - loud[0]) / 22050

    return say


@pytest.fixture(autouse=True)
def no_other_mixer():
    pygame.mixer.quit()


def test_the_clips_are_exactly_the_built_in_phrases():
    assert {clip_path(text) for text in vars(Phrases()).values()} == set(CLIPS.iterdir())


def test_a_built_in_phrase_is_heard_without_any_synthesiser(heard, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert 0.4 < heard(Phrases(), Phrases().left) < 1.5


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_a_changed_phrase_is_rendered_and_stays_text(heard):
    text = "--version; $(now) I am going to turn to the left hand side"
    assert heard(Phrases(left=text), text) > 2


def test_a_changed_phrase_without_a_synthesiser_is_refused(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match=r"phrases\.left .* install espeak-ng"):
        check_phrases(Phrases(left="Links."))


def test_a_warning_interrupts_an_announcement_but_not_the_other_way_round():
    phrases = Phrases()
    loudspeaker = Loudspeaker(phrases)
    texts = (phrases.left, phrases.right, phrases.stop_low, phrases.left, phrases.stop_emergency)
    with closing(loudspeaker.mixer):
        assert [loudspeaker.say(text) for text in texts] == [True, True, True, False, True]


def test_without_a_sound_device_it_says_so_and_goes_on(monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "absent")
    loudspeaker = Loudspeaker(Phrases())
    assert "no sound device" in loudspeaker.fault
    assert not loudspeaker.say(Phrases().left)


def test_a_failing_synthesiser_costs_only_the_changed_phrase(monkeypatch):
    monkeypatch.setenv("PATH", "")
    loudspeaker = Loudspeaker(Phrases(left="Links."))
    with closing(loudspeaker.mixer):
        assert "phrases.left" in loudspeaker.fault
        assert [loudspeaker.say(text) for text in ("Links.", Phrases().stop_low)] == [False, True]
