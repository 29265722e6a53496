import pytest

from support.wire import Wire


@pytest.fixture
def wire(tmp_path):
    with Wire(tmp_path) as emulated:
        yield emulated
