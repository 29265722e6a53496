import os
import tty
from contextlib import closing

import numpy as np
import pytest

from affect_teleop.sources.serial_lines import SerialTransport
from affect_teleop.sources.settings import SourceSettings, resolved
from support.ros import wait_until


class Board:
    """A serial device that can be unplugged, behind a name that stays."""

    def __init__(self, link):
        self._main, self._device = os.openpty()
        tty.setraw(self._device)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._device))

    def print_for(self, transport, start_s, line):
        """Ten seconds at 50 lines a second; gives what the transport made of them, by channel."""
        pieces = {}
        for step in range(100):
            text = b"".join(line(step * 5 + each) for each in range(5))
            os.write(self._main, text)
            if transport._port:
                wait_until(lambda text=text: transport._port.in_waiting >= len(text))
            for channel, pair in transport.poll(start_s + step / 10).samples.items():
                pieces.setdefault(channel, []).append(pair)
        return {channel: np.concatenate(pairs, axis=1) for channel, pairs in pieces.items()}

    def close(self):
        os.close(self._main)
        os.close(self._device)


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        (b"2.5,%d\r\n", {"sensor": "arduino"}),
        (b" %d\t400\n", {"channels": ("ppg=1", "eda=2"), "units": ("eda=kohm",)}),
        (b"GSR: 2.5 pulse=%d\r", {}),
    ],
)
def test_a_serial_sensor_survives_garbled_lines_and_unplugging(tmp_path, form, settings):
    def line(count):
        return {7: b"ready!\n", 300: b"\xff\xfe2\n"}.get(count, form % count)

    link = tmp_path / "sensor"
    settings = SourceSettings(source="serial", sensor_port=str(link), **settings)
    with closing(SerialTransport(resolved(settings))) as transport:
        for start_s in (0, 20):
            with closing(Board(link)) as board:
                samples = board.print_for(transport, start_s, line)
            assert not transport.poll(start_s + 10).samples
            times_s, counts = samples["ppg"]
            assert np.diff(times_s) == pytest.approx(0.02, rel=0.01)
            assert np.isnan(counts).sum() == 1
            assert counts[-1] == 499
            assert np.nanmean(samples["eda"][1]) == 2.5


def test_a_countdown_is_not_taken_for_the_layout_of_a_serial_sensors_lines(tmp_path):
    def line(count):
        return b"warming: %d\n" % count if count < 20 else b"gsr:2.5 pulse:%d\n" % count

    settings = SourceSettings(source="serial", sensor_port=str(tmp_path / "sensor"))
    with (
        closing(Board(tmp_path / "sensor")) as board,
        closing(SerialTransport(settings)) as transport,
    ):
        assert board.print_for(transport, 0, line)["ppg"][1][-1] == 499


def test_a_serial_sensor_that_prints_no_numbers_is_quoted(tmp_path):
    settings = SourceSettings(source="serial", sensor_port=str(tmp_path / "sensor"))
    with (
        closing(Board(tmp_path / "sensor")) as board,
        closing(SerialTransport(settings)) as transport,
    ):
        transport.poll(0)
        os.write(board._main, b"skin is 2.5\n" * 100)
        wait_until(lambda: transport._port.in_waiting >= 1200)
        assert "skin is 2.5" in transport.poll(1).notes[0]
