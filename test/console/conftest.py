import pytest

from affect_teleop.console.app import Console
from affect_teleop.console.settings import ConsoleSettings


@pytest.fixture
def open_console():
    """Opens a console, whose `sent` lists what it would publish."""
    consoles = []

    def open_one(**settings):
        sent = []
        consoles.append(Console(ConsoleSettings(**settings), sent.append))
        consoles[-1].sent = sent
        return consoles[-1]

    yield open_one
    for console in consoles:
        console.close()
