"""Prepares the folder of a recorded drive, from the arguments `record`, `study` and `person`."""

from collections.abc import Mapping
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from affect_teleop.bag.folder import DriveManifest
from affect_teleop.drives import filing
from affect_teleop.errors import install_advice, require
from affect_teleop.graph.configuration import Configuration
from affect_teleop.models.bundled import BUNDLED
from affect_teleop.sources.settings import PLAYED_SOURCES
from affect_teleop.storage import make_private_folder
from affect_teleop.study.folder import StudyFolder

_MODELS = ("model", "stress_model")
# These are left out of the manifest, so that a shared drive does not reveal local paths.
_OF_THIS_MACHINE = ("record", "study", "state_dir", "port", "sensor_port")


class NewDrive:
    """A drive that is about to be recorded. Building it only checks, and `create` writes."""

    def __init__(self, configuration: Configuration, source: str) -> None:
        require(
            find_spec("mcap") is not None,
            f"recording needs mcap: {install_advice('record')}",
        )
        self._configuration = configuration
        launch = configuration.launch
        self._now = datetime.now().astimezone()
        # Replayed signals do not come from the person who drives, however real they are.
        self._is_synthetic = source in PLAYED_SOURCES
        self.study = StudyFolder(Path(launch.study)) if launch.study else None
        if self.study:
            self._check_study(self.study, source)
            self.folder = filing.place_in(self.study, launch.person, self._now)
        else:
            self.folder = Path(launch.record).absolute()
        self._storage = Path(launch.record).absolute() if launch.record else self.folder
        for folder in (self.folder, self._storage):
            filing.check_unused(folder)

    def create(self, settings: Mapping[str, dict[str, Any]]) -> None:
        """Make the folder, with its manifest and copies of the models. `settings` are by node."""
        launch = self._configuration.launch
        day = 1
        if self.study:
            self.study.prepare(is_synthetic=self._is_synthetic)
            day = filing.day_of(self.study, launch.person, self._now.date())
        manifest = DriveManifest(
            started=self._now.isoformat(timespec="seconds"),
            person=launch.person,
            condition=launch.condition,
            day=day,
            synthetic=self._is_synthetic,
            arguments=_portable(self._configuration.arguments),
            settings={node: _portable(values) for node, values in settings.items()},
        )
        names = {role: settings.get("engagement", {}).get(role) for role in _MODELS}
        models = {role: BUNDLED.get(name, Path(name)) for role, name in names.items() if name}
        filing.create_drive(self._storage, manifest, models)
        if self._storage != self.folder:
            make_private_folder(self.folder.parent)
            self.folder.symlink_to(self._storage)

    def _check_study(self, study: StudyFolder, source: str) -> None:
        person = self._configuration.launch.person
        exists = study.manifest.exists() or study.labels.exists()
        require(
            exists or "model" in self._configuration.given or source == "none",
            f"there is no study in {study.root}: check the name, or begin one with "
            f"affect-teleop calibrate --person {person} --study {study.root}",
        )
        require(
            not (exists and self._is_synthetic and not study.is_synthetic()),
            f"{study.root} is a real study, and {source} signals never go into one: name what "
            "reads the operator, with sensor:=NAME or source:=lsl, serial or topics",
        )
        if source == "none":  # a drive without signals suits either kind of study
            self._is_synthetic = study.is_synthetic()


def _portable(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in _OF_THIS_MACHINE}
