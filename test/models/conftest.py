import pytest

from affect_teleop.models.training.loading import load_training_data
from affect_teleop.signals.labels import read_labels


@pytest.fixture(scope="session")
def wearable(data):
    """Task against rest in real people. The tests share the recordings and their features."""
    return load_training_data(read_labels(data / "affect" / "wearable_stress"), "demand")
