"""The anagram game's keys and drawing."""

from affect_teleop.sdl import pygame
from affect_teleop.study.games.anagrams import Anagrams
from affect_teleop.study.monitor import Monitor
from affect_teleop.study.screens.game import GameScreen
from affect_teleop.ui import theme, widgets
from affect_teleop.ui.box import Box, Point
from affect_teleop.ui.canvas import CENTRE, Canvas
from affect_teleop.ui.navigation import Gesture, latin_key

_TILE, _GAP = 88, 12
_FEEDBACK = {
    "correct": ("✓ Correct", theme.GREEN),
    "not a word": ("✕ Not a word: try again", theme.RED),
    "too slow": ("✕ Too slow", theme.RED),
    "passed": ("Passed", theme.MUTED),
}


class AnagramScreen(GameScreen):
    title = "Anagrams"
    instructions = (
        "Type an English word that uses all the letters. Any such word counts. Backspace erases, "
        "and Tab passes a word once you have tried it for a while."
    )

    def __init__(self, game: Anagrams, monitor: Monitor, duration_s: float) -> None:
        super().__init__(monitor, duration_s)
        self.game = game

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        if event.type != pygame.KEYDOWN:
            return
        if event.key == pygame.K_BACKSPACE:
            self.game.erase()
        elif event.key == pygame.K_TAB:
            self.game.give_up()
        elif pygame.K_a <= (key := latin_key(event)) <= pygame.K_z:
            self.game.type(chr(key))

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.game.step(elapsed_s)
        self.keys = [("A–Z", "type"), ("Backspace", "erase")]
        self.keys += [("Tab", "pass")] if self.game.can_pass else []

    def draw(self, canvas: Canvas, area: Box) -> None:
        game, (x, y) = self.game, area.centre
        score = f"Solved {game.successes}  ·  Missed {game.failures}"
        canvas.text(score, area.cut_top(60)[0], 20, theme.MUTED, align=CENTRE)
        untaken = list(game.typed)
        for letter, tile in zip(game.letters, self._tiles((x, y - 80)), strict=True):
            is_taken = letter in untaken
            if is_taken:
                untaken.remove(letter)
            canvas.fill(tile, theme.RULE if is_taken else theme.BLUE, radius=10)
            canvas.text(letter.upper(), tile, 46, theme.CARD, bold=True, align=CENTRE)

        words, colour = _FEEDBACK.get(game.feedback, ("", theme.INK))
        for number, tile in enumerate(self._tiles((x, y + 50))):
            is_next = game.is_open and number == len(game.typed)
            canvas.fill(tile, theme.CARD, radius=10)
            canvas.outline(tile, theme.INK if is_next else theme.RULE, radius=10, width=2)
            canvas.text(game.typed[number : number + 1].upper(), tile, 46, colour, align=CENTRE)
        canvas.text(words, Box.around((x, y + 140), 600, 36), 24, colour, align=CENTRE)
        if game.rules.deadline_s:
            share = 1 - game.spent_s / game.rules.deadline_s
            widgets.meter(canvas, Box.around((x, y - 170), 488, 16), share, theme.RED)

    def _tiles(self, centre: Point) -> list[Box]:
        count = len(self.game.letters)
        return Box.around(centre, count * (_TILE + _GAP) - _GAP, _TILE).columns(count, _GAP)
