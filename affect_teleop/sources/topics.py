"""Samples that other ROS nodes publish: stamped on `physiology/*`, or bare on `biosensors/*`."""

from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.readers.options import LEFT_OUT
from affect_teleop.readers.scaling import named_unit
from affect_teleop.signals.recording import Floats
from affect_teleop.sources.clocks import joined
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.streams import ChannelMap, Chunk, Column, Delivery, Stream

_MAX_WAITING = 20_000  # messages

Publish = Callable[[str, Floats, Floats], None]


def _purdue(topic: str, kind: str, rate_hz: float, *columns: Column) -> Stream:
    return Stream(f"biosensors/{topic}", topic.partition("/")[0], columns, rate_hz, type=kind)


# The wearable drivers of SMARTlab-Purdue; `type` names the message in std_msgs. Left out are the
# *_chunk topics, which repeat these, and polar_h10/ibi, which holds only an interval's low byte.
PURDUE_STREAMS = (
    _purdue("empatica_e4/bvp", "Float32", 64, Column("bvp", "", "ppg")),
    _purdue("empatica_e4/gsr", "Float32", 4, Column("gsr", "µS", "eda")),
    _purdue("empatica_e4/st", "Float32", 0.5, Column("st", "°C", "temp")),
    _purdue("empatica_e4/hr", "Float32", 0, Column("hr", "bpm", "hr")),
    _purdue("empatica_e4/ibi", "Float32", 0, Column("ibi", "s", "ibi")),
    _purdue(
        "empatica_e4/acc",
        "Float32MultiArray",
        32,
        *(Column(f"acc_{axis}", "g/64", f"acc_{axis}") for axis in "xyz"),
    ),
    _purdue("shimmer3_gsr/gsr", "Float32", 50, Column("gsr", "kΩ", "eda")),
    _purdue("shimmer3_gsr/ppg", "Float32", 50, Column("ppg", "", "ppg")),
    _purdue("polar_h10/hr", "Int32", 0, Column("hr", "bpm", "hr")),
    _purdue("vernier_respiration_belt/force", "Float32", 0, Column("force", "", "resp")),
)


class TopicTransport:
    """Bare samples are stamped, converted and given to `publish`, and come back as any others."""

    label = "live ROS topics"
    is_realtime = False

    def __init__(self, settings: SourceSettings, publish: Publish) -> None:
        self.wiring = ChannelMap(settings)
        self._publish = publish
        options = settings.read_options()
        self._left_out = {name for name, s in options.channels.items() if s.lower() == LEFT_OUT}
        self._units = {name: named_unit(name, unit) for name, unit in options.units.items()}
        self._stamped: deque[Chunk] = deque(maxlen=_MAX_WAITING)
        self._bare: deque[tuple[Stream, float, Floats]] = deque(maxlen=_MAX_WAITING)

    def add_stamped(self, channel: str, stamps: Floats, values: Floats) -> None:
        is_stamped = np.isfinite(stamps)
        if channel in self._units and channel not in self.wiring.wires:  # ours come converted
            values = self._units[channel].convert(values)
        if is_stamped.any() and channel not in self._left_out:
            self._stamped.append((channel, stamps[is_stamped], values[is_stamped]))

    def add_bare(self, stream: Stream, data: ArrayLike, arrived_s: float) -> None:
        row = np.atleast_1d(np.asarray(data, float))
        if len(row) == len(stream.columns):
            self._bare.append((stream, arrived_s, row))

    def poll(self, now_s: float) -> Delivery:
        arrivals = defaultdict(list)
        while self._bare:
            stream, *arrival = self._bare.popleft()
            arrivals[stream].append(arrival)
        self.wiring.offer(dict.fromkeys((*self.wiring.streams, *arrivals)))
        for stream, pairs in arrivals.items():
            stamps, rows = zip(*pairs, strict=True)
            self.wiring.receive(stream, np.array(stamps), np.array(rows))
        delivery = self.wiring.deliver()
        for chunk in delivery.chunks:
            self._publish(*chunk)
        pieces = defaultdict(list)
        while self._stamped:
            chunk = self._stamped.popleft()
            pieces[chunk[0]].append(chunk[1:])
        delivery.chunks = [(channel, *joined(each)) for channel, each in pieces.items()]
        return delivery

    def close(self) -> None:
        pass
