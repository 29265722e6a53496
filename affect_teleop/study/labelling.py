"""Adding to a study's labels.csv while other programs may be doing the same."""

from collections.abc import Sequence
from dataclasses import replace

from affect_teleop.signals.labels import Epoch, read_labels, write_labels
from affect_teleop.study.folder import StudyFolder, check_spelling


def read_epochs(study: StudyFolder) -> list[Epoch]:
    return read_labels(study.labels).epochs if study.labels.exists() else []


def put_epoch(study: StudyFolder, epoch: Epoch, columns: Sequence[str]) -> None:
    """Add its row or, if it has one, its new ratings. What others wrote stays."""
    with study.locked():
        labels = read_labels(study.labels) if study.labels.exists() else None
        epochs = list(labels.epochs) if labels else []
        check_spelling(epoch.person, {known.person for known in epochs})
        for number, known in enumerate(epochs):
            if (known.recording, known.start_s) == (epoch.recording, epoch.start_s):
                epochs[number] = replace(known, ratings=epoch.ratings | known.ratings)
                break
        else:
            epochs.append(epoch)
        write_labels(study.labels, epochs, [*(labels.columns if labels else ()), *columns])
