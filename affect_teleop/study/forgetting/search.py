"""Accounts for every file of a study: it is one person's, it is not, or it has to be named."""

import re
from contextlib import suppress
from pathlib import Path

from affect_teleop.bag.folder import MANIFEST, DriveFolder
from affect_teleop.errors import UserError
from affect_teleop.models.live.baselines import stored_baselines
from affect_teleop.storage import finished_path, read_manifest
from affect_teleop.study.folder import StudyFolder, id_key
from affect_teleop.study.forgetting.contents import Contents, mentions
from affect_teleop.study.forgetting.holdings import Holdings, Reason, is_in, note_path, rows_of
from affect_teleop.study.forgetting.places import Places, located
from affect_teleop.study.labelling import Sheet, open_labels
from affect_teleop.study.outputs import Output, read_outputs, sha256_of

_DESKTOP_LITTER = re.compile(r"\.DS_Store|desktop\.ini|~\$.*|\.~lock\..*#")


def find_holdings(study: StudyFolder, person: str, *, owns_loose_baselines: bool) -> Holdings:
    """`study` has a resolved root. Loose baselines are those that were taken outside any study."""
    holdings = Holdings(id_key(person))
    if study.root.is_dir():
        _Search(study, holdings).run()
    for path in stored_baselines(person):
        if owns_loose_baselines:
            holdings.files.append(path)
            holdings.listed[path] = "baseline"
        else:
            holdings.left[path] = Reason.BASELINE
    return holdings


class _Search:
    def __init__(self, study: StudyFolder, holdings: Holdings) -> None:
        study.is_synthetic()  # refuses a newer version, whose files this release may not know
        self._study, self._holdings, self._person = study, holdings, holdings.person
        self._labels = open_labels(study)
        self._places = Places(study, self._labels, self._person)
        # After the listing, since an output is noted before it appears.
        self._outputs = read_outputs(study)
        self._sizes_bytes = {output.size_bytes for output in self._outputs if output.sha256}
        noted = {id_key(person) for output in self._outputs for person in output.people}
        self._people = self._places.people | noted
        self._is_in_outputs = self._person in noted

    def run(self) -> None:
        for path in self._places.files:
            try:
                self._judge(path)
            except FileNotFoundError:
                continue  # a draft that its writer has finished with
            except PermissionError:
                self._leave(path, Reason.UNKNOWN)
        self._list_places()
        self._list_labels()
        self._list_records()

    def _erase(self, path: Path, what: str) -> None:
        self._holdings.files.append(path)
        self._holdings.listed[path] = what

    def _leave(self, path: Path, reason: Reason) -> None:
        self._holdings.left.setdefault(path, reason)

    def _leave_noted(self, path: Path, reason: Reason) -> None:
        """For what only their rows, links or files point to: those will be gone next time."""
        self._leave(path, reason)
        if path not in self._holdings.noted:
            self._holdings.noted.append(path)

    def _judge(self, path: Path) -> None:
        owners = self._places.owners(path)
        if self._person in owners:
            self._judge_in_their_place(path, owners)
        elif self._is_bookkeeping(path):
            return
        elif path.is_symlink():
            self._judge_link(path, owners)
        elif path.is_dir():
            self._judge_closed_folder(path)
        elif not path.is_file():
            return  # a socket or a pipe keeps nothing
        elif finished_path(path) != path:
            self._judge_draft(Contents(path), owners)
        else:
            self._judge_file(Contents(path), owners)

    def _is_bookkeeping(self, path: Path) -> bool:
        study = self._study
        own = (study.manifest, study.outputs, study.labels, study.labels.resolve())
        is_note = path.parent == study.unerased and finished_path(path) == path
        is_litter = _DESKTOP_LITTER.fullmatch(path.name) is not None
        is_own = path in own or finished_path(path) == study.manifest
        return is_own or path in self._places.linked_folders or is_note or is_litter

    def _judge_in_their_place(self, path: Path, owners: set[str]) -> None:
        if owners != {self._person}:
            place = next(each for each in (path, *path.parents) if self._is_contested_from(each))
            self._leave_noted(place, Reason.SHARED)
        elif path.is_symlink():
            self._erase(path, "link")
            # Erasing a link erases nothing, and what it leads to need not be theirs alone.
            if path.exists() and not self._is_theirs_here(path.resolve()):
                self._leave_noted(path.resolve(), Reason.SHARED)
        elif path.is_dir():
            self._leave_noted(path, Reason.SHARED)
        elif not self._was_written_here_for_others(path):
            self._erase(path, self._places.theirs.get(path, "in their folder"))

    def _is_contested_from(self, path: Path) -> bool:
        above = self._places.owners(path.parent)
        return self._person not in above or len(above) == 1

    def _is_theirs_here(self, path: Path) -> bool:
        is_listed = self._places.is_inside(path) or self._places.theirs.get(path) == "drive"
        return is_listed and self._places.owners(path) == {self._person}

    def _was_written_here_for_others(self, path: Path) -> bool:
        outputs = [each for each in self._outputs_like(path) if self._place_of(each) == path]
        return bool(outputs) and all(outputs[-1].people) and not is_in(outputs[-1], self._person)

    def _judge_link(self, link: Path, owners: set[str]) -> None:
        if not owners and link.exists() and not self._places.is_inside(link.resolve()):
            self._leave(link, Reason.UNKNOWN)

    def _judge_closed_folder(self, folder: Path) -> None:
        if not StudyFolder(folder).is_study:
            self._leave(folder, Reason.UNKNOWN)
            return
        inner = Holdings(self._person)
        try:
            _Search(StudyFolder(folder), inner).run()
        except UserError:
            self._leave(folder, Reason.STUDY)
        if inner.listing() or inner.left:
            self._leave(folder, Reason.STUDY)

    def _judge_draft(self, contents: Contents, owners: set[str]) -> None:
        """Nothing ever reads a draft that a killed command left, so none is worth naming."""
        path, study = contents.path, self._study
        goal = finished_path(path)
        begun = [each for each in self._outputs if self._place_of(each) == goal]
        drafting = [each for each in begun if not each.sha256] or begun[-1:]
        if drafting:
            is_theirs = any(is_in(each, self._person) for each in drafting)
        elif goal == study.labels:
            is_theirs = mentions(contents.text, self._person) or self._is_labels_without_them(path)
        elif goal == study.outputs:
            is_theirs = mentions(contents.text, self._person) or self._is_in_outputs
        elif goal.parent == study.unerased:
            is_theirs = goal == note_path(study, self._person)
        else:
            self._judge_file(contents, owners)
            is_ours = contents.is_model or contents.is_page or contents.is_export
            is_held = path in self._holdings.left or path in self._holdings.rows
            is_theirs = is_held and (is_ours or contents.is_trials_table)
        if is_theirs:
            self._holdings.left.pop(path, None)
            self._holdings.rows.pop(path, None)
            self._erase(path, "unfinished draft")

    def _is_labels_without_them(self, draft: Path) -> bool:
        """As a `forget` leaves it that is killed while it takes out their rows."""
        labels = open_labels(self._study)
        labels.remove(theirs := rows_of(labels, self._person))
        return bool(theirs) and labels.text.encode().startswith(draft.read_bytes())

    def _judge_file(self, contents: Contents, owners: set[str]) -> None:
        """`owners` are other people, in whose folder or recording the file lies."""
        path, people = contents.path, self._people_in(contents.path)
        if contents.is_model:
            self._judge_model(contents, people)
        elif contents.driver:
            if id_key(contents.driver) == self._person:
                self._erase(path, "report")
        elif people == {self._person} or (self._person in people and contents.is_trials_table):
            self._erase(path, "report" if contents.is_page else "export")
        elif people and self._person not in people:
            return
        elif contents.is_page:
            self._leave(path, Reason.REPORT)
        elif contents.is_trials_table:
            self._judge_trials(contents)
        elif owners:
            self._judge_in_others_place(path)
        elif contents.head:
            self._judge_stranger(contents)

    def _judge_model(self, contents: Contents, people: set[str]) -> None:
        origin = contents.trained_on
        made_for = id_key(str(origin["person"])) if origin.get("person") else None
        if made_for == self._person or people == {self._person}:
            self._erase(contents.path, "model")
        elif made_for and origin.get("people") == 1:
            return  # it has learnt from one other person alone
        elif self._person in people or not (people or contents.is_bundled_model):
            self._leave(contents.path, Reason.MODEL)

    def _judge_trials(self, contents: Contents) -> None:
        """Somebody may have added to this table, so the rows of other people stay."""
        sheet, path = contents.sheet, contents.path
        assert sheet is not None
        theirs = rows_of(sheet, self._person)
        if theirs and len(theirs) == len(sheet.rows):
            self._erase(path, "export")
        else:
            self._take_rows(path, sheet)
            if not self._knows_everybody(sheet):
                self._leave(path, Reason.UNKNOWN)
        # The tables that `export` wrote beside it name nobody.
        for beside in path.parent.glob("*.csv") if theirs else ():
            is_loose = beside.is_file() and not self._people_in(beside)
            if is_loose and Contents(beside).is_export:
                self._leave_noted(beside, Reason.UNKNOWN)

    def _judge_in_others_place(self, path: Path) -> None:
        if not self._person.isdigit() and mentions(path.name, self._person):
            self._leave(path, Reason.MENTION)
        elif path.name == MANIFEST:
            with suppress(UserError):  # a drive that replayed their recording holds its samples
                replayed = Path(DriveFolder(path.parent).manifest.arguments.get("recording", ""))
                if self._person in map(id_key, (*replayed.parts, replayed.stem)):
                    self._leave(path.parent, Reason.SHARED)
        elif not self._places.is_filed(path):
            self._judge_stranger(Contents(path))

    def _judge_stranger(self, contents: Contents) -> None:
        """A file that nothing of ours vouches for is never changed."""
        path, sheet = contents.path, contents.sheet
        if mentions(self._places.name_of(path), self._person):
            self._leave(path, Reason.MENTION)
        elif sheet and sheet.rows:
            if rows_of(sheet, self._person) or self._is_mentioned_in(sheet):
                self._leave(path, Reason.MENTION)
            elif not self._knows_everybody(sheet):
                self._leave(path, Reason.UNKNOWN)
        elif not contents.is_prose:
            self._leave(path, Reason.UNKNOWN)
        elif mentions(contents.text, self._person):
            self._leave(path, Reason.MENTION)

    def _knows_everybody(self, sheet: Sheet) -> bool:
        """An ID that nobody has may be theirs, as a spreadsheet makes a date or number of it."""
        return {id_key(sheet.person(row)) for row in sheet.rows} <= self._people

    def _is_mentioned_in(self, sheet: Sheet) -> bool:
        """An ID of digits alone cannot be told from the table's numbers."""
        return not self._person.isdigit() and mentions(sheet.text, self._person)

    def _take_rows(self, path: Path, sheet: Sheet) -> None:
        if theirs := rows_of(sheet, self._person):
            self._holdings.rows[path] = len(theirs)
            sheet.remove(theirs)
        if self._is_mentioned_in(sheet):
            self._leave(path, Reason.MENTION)

    def _outputs_like(self, path: Path) -> list[Output]:
        if path.stat().st_size not in self._sizes_bytes:
            return []
        sha256 = sha256_of(path)
        return [output for output in self._outputs if output.sha256 == sha256]

    def _place_of(self, output: Output) -> Path:
        return located(self._study.root / output.path)

    def _people_in(self, path: Path) -> set[str]:
        """Whose data went into the file, if it is an output or a copy of one. Else nobody."""
        alike = self._outputs_like(path)
        written_here = [output for output in alike if self._place_of(output) == path]
        people = {person for output in written_here[-1:] or alike for person in output.people}
        return set(map(id_key, people)) if all(people) else set()

    def _list_places(self) -> None:
        """Show a folder for all the files in it, and name the recordings that lie elsewhere."""
        holdings, places = self._holdings, self._places
        erased = set(holdings.files)
        kept = [path for path in places.files if path not in erased]
        for place, what in sorted(places.theirs.items(), reverse=True):
            if not place.exists() or place.is_symlink():
                continue
            if not (places.is_inside(place) or what == "drive"):
                self._leave_noted(place, Reason.SHARED)
            elif not any(path.is_relative_to(place) for path in kept):
                listed = holdings.listed.items()
                holdings.listed = {p: w for p, w in listed if not p.is_relative_to(place)}
                holdings.listed[place] = what
        holdings.listed = dict(sorted(holdings.listed.items()))

    def _list_labels(self) -> None:
        if self._study.labels not in self._holdings.files:  # as it is if the folder is their drive
            self._take_rows(self._study.labels, self._labels)

    def _list_records(self) -> None:
        holdings, note = self._holdings, note_path(self._study, self._person)
        for path in (self._study.root / name for name in read_manifest(note).get("paths", [])):
            if path.exists() and path not in holdings.files:
                self._leave_noted(path, Reason.SHARED)
        if holdings.noted:
            self._leave(note, Reason.NOTE)
        elif note.exists():
            holdings.records.append(note)
        if self._is_in_outputs:
            holdings.records.append(self._study.outputs)
