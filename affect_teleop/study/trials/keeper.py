"""Keeps a drive's journal on disk, and its ratings in the drive's labels and the study's."""

import copy
from dataclasses import replace
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.signals.bag.folder import DriveFolder
from affect_teleop.signals.labels import Epoch
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.labelling import put_epoch
from affect_teleop.study.trials.journal import Prompt, load_journal, save_journal

NAMELESS = "operator"  # labels need a person


class Keeper:
    def __init__(self, drive: DriveFolder, study: str, *, has_ended: bool = False) -> None:
        self.journal = load_journal(drive.journal)
        self._drive, self._manifest = drive, drive.manifest
        self._studies = [StudyFolder(drive.root), *([StudyFolder(Path(study))] if study else [])]
        self._saved = copy.deepcopy(self.journal)
        # A crash may have come between a rating and its row, but once the drive has ended,
        # somebody may have edited the rows.
        self._labelled = dict(enumerate(self._saved.prompts[:-1] if has_ended else []))

    def save(self) -> str:
        """Why something is not on disk yet, or nothing. Calling it again tries again."""
        try:
            if not self.is_saved:
                save_journal(self.journal, self._drive.journal)
                self._saved = copy.deepcopy(self.journal)
            for place, prompt in enumerate(self._saved.prompts):
                if prompt != self._labelled.get(place):
                    self._label(prompt)
                    self._labelled[place] = prompt
        except (OSError, UserError) as error:
            return f"NOT SAVED, trying again: {error}"
        return ""

    @property
    def is_saved(self) -> bool:
        return self.journal == self._saved

    def _label(self, prompt: Prompt) -> None:
        if not (prompt.window_s and prompt.ratings):
            return
        manifest, (start_s, end_s) = self._manifest, prompt.window_s
        person, condition = manifest.person or NAMELESS, prompt.condition or "drive"
        epoch = Epoch(person, manifest.day, self._drive.root, start_s, end_s, condition)
        # The drive is a study of its own, which tells `train` the ratings' scale.
        self._studies[0].prepare(is_synthetic=manifest.synthetic)
        for study in self._studies:
            put_epoch(study, replace(epoch, ratings=prompt.ratings), prompt.questions)
