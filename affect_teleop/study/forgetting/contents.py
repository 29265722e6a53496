"""What a file itself says about whose data it holds."""

import html
import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError
from affect_teleop.features.catalog import FEATURES
from affect_teleop.models import model_file
from affect_teleop.study.labelling import Sheet

_HEAD_BYTES = 4096
_LARGEST_TEXT_BYTES = 20 * 10**6
# The end of the security policy in pages/base.html, and the title that follows it.
_OUR_PAGE = re.compile(r"""img-src data:">\s*<title>(?:Drive of (.+?)</title>)?""")
_TRIAL_COLUMNS = {"person", "day", "drive", "synthetic", "trial"}
_PROSE_SUFFIXES = ("", ".txt", ".md", ".rst", ".tex", ".yaml", ".yml", ".py", ".r", ".sh")
_ROW_OF_NUMBERS = re.compile(r'^[ "]*[-+]?\d[\d.:e+-]*"?([,;\t]| +[-+]?\d|\s*$)', re.MULTILINE)


def mentions(text: str, person: str) -> bool:
    """Whether the text has this `id_key` as a word, in any spelling."""
    text = unicodedata.normalize("NFC", text).casefold()
    return re.search(rf"(?<![^\W_])0*{re.escape(person)}(?![^\W_])", text) is not None


@dataclass(frozen=True)
class Contents:
    """Only the opening is read of a file that is plainly none of the kinds asked for."""

    path: Path

    @cached_property
    def head(self) -> str:
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES).decode(errors="replace")

    @cached_property
    def text(self) -> str:
        return self.path.read_bytes().decode(errors="replace")

    @property
    def is_model(self) -> bool:
        return re.search(rf'"format":\s*"{model_file.FORMAT}"', self.head) is not None

    @cached_property
    def trained_on(self) -> dict[str, Any]:
        """Of a model, even if it is cut off further on. Empty if it does not say."""
        try:
            after_key = self.text.partition('"trained_on":')[2].lstrip()
            return dict(json.JSONDecoder().raw_decode(after_key)[0])
        except (ValueError, TypeError):
            return {}

    @property
    def is_bundled_model(self) -> bool:
        return self.trained_on.get("sources") in _bundled_sources()

    @property
    def is_page(self) -> bool:
        return _OUR_PAGE.search(self.head) is not None

    @property
    def driver(self) -> str:
        """Whom a drive's report is about. Empty for any other file."""
        page = _OUR_PAGE.search(self.head)
        return html.unescape(page[1]) if page and page[1] else ""

    @property
    def is_export(self) -> bool:
        """One of the tables that name nobody, as we write them."""
        return self.head.startswith(("time_s,", "prompt,trial,"))

    @cached_property
    def sheet(self) -> Sheet | None:
        """For a table with a column of people, however a spreadsheet has saved it as UTF-8."""
        if "person" not in self.head.lower() or not self._is_small:
            return None
        try:
            sheet = Sheet.read(self.path)
        except UserError:
            return None
        return sheet if "person" in sheet.names and len(sheet.names) > 1 else None

    @property
    def is_trials_table(self) -> bool:
        lines = self.head.lower().splitlines()
        if not any("person" in line and "synthetic" in line for line in lines):
            return False  # which spares parsing most files of a study
        return self.sheet is not None and _TRIAL_COLUMNS.issubset(self.sheet.names)

    @property
    def is_prose(self) -> bool:
        """Such as a plan, a script or notes, with no table of numbers and no model's rules."""
        if self.path.suffix.lower() not in _PROSE_SUFFIXES or not self._is_small:
            return False
        text = self.text
        is_binary = "\0" in text or "\ufffd" in text
        has_figures = _ROW_OF_NUMBERS.search(text) or any(name in text for name in FEATURES)
        return not (is_binary or has_figures)

    @property
    def _is_small(self) -> bool:
        return self.path.stat().st_size <= _LARGEST_TEXT_BYTES


@cache
def _bundled_sources() -> list[list[str]]:
    return [Contents(path).trained_on["sources"] for path in model_file.BUNDLED.values()]
