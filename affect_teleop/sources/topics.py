"""Samples that other ROS nodes publish. The subscriptions are in `nodes.samples`.

They come with their times on `physiology/*`, or as bare numbers on `biosensors/*`.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.signals.recording import Floats
from affect_teleop.signals.selection import LEFT_OUT
from affect_teleop.signals.unit_choice import named_unit
from affect_teleop.sources.clocks import TOPIC_CLOCK
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import ChannelSamples, SampleBatch, join_samples
from affect_teleop.sources.streams import ChannelMap, Column, Stream

_MOST_WAITING_MESSAGES = 20_000


def _purdue_stream(topic: str, message_type: str, rate_hz: float, *columns: Column) -> Stream:
    device = topic.partition("/")[0]
    return Stream(f"biosensors/{topic}", device, columns, rate_hz, type=message_type)


# The topics of SMARTlab-Purdue's wearable drivers. `id` is the topic, and `type` names its message
# in std_msgs. We leave out the *_chunk topics, which repeat these, and polar_h10/ibi, which holds
# only the low byte of an interval.
PURDUE_STREAMS = (
    _purdue_stream("empatica_e4/bvp", "Float32", 64, Column("bvp", "", "ppg")),
    _purdue_stream("empatica_e4/gsr", "Float32", 4, Column("gsr", "µS", "eda")),
    _purdue_stream("empatica_e4/st", "Float32", 0.5, Column("st", "°C", "temp")),
    _purdue_stream("empatica_e4/hr", "Float32", 0, Column("hr", "bpm", "hr")),
    _purdue_stream("empatica_e4/ibi", "Float32", 0, Column("ibi", "s", "ibi")),
    _purdue_stream(
        "empatica_e4/acc",
        "Float32MultiArray",
        32,
        *(Column(f"acc_{axis}", "g/64", f"acc_{axis}") for axis in "xyz"),
    ),
    _purdue_stream("shimmer3_gsr/gsr", "Float32", 50, Column("gsr", "kΩ", "eda")),
    _purdue_stream("shimmer3_gsr/ppg", "Float32", 50, Column("ppg", "", "ppg")),
    _purdue_stream("polar_h10/hr", "Int32", 0, Column("hr", "bpm", "hr")),
    _purdue_stream("vernier_respiration_belt/force", "Float32", 0, Column("force", "", "resp")),
)


class TopicTransport:
    """Collects the messages of the topics. Another thread than the one that polls may add them.

    Bare numbers are stamped, converted and given to `publish`, which puts them on `physiology/*`.
    From there they come back like anybody's samples.
    """

    label = "live ROS topics"
    clock_rules = TOPIC_CLOCK

    def __init__(
        self,
        settings: SourceSettings,
        publish: Callable[[ChannelSamples], None] = lambda samples: None,
    ) -> None:
        self.channel_map = ChannelMap(settings)
        self._publish = publish
        options = settings.read_options()
        self._left_out = {
            channel for channel, text in options.selectors.items() if text.lower() == LEFT_OUT
        }
        self._units = {
            channel: named_unit(channel, unit) for channel, unit in options.given_units.items()
        }
        self._stamped: deque[ChannelSamples] = deque(maxlen=_MOST_WAITING_MESSAGES)
        self._bare: deque[tuple[Stream, float, Floats]] = deque(maxlen=_MOST_WAITING_MESSAGES)

    def add_stamped(self, channel: str, stamps_s: Floats, values: Floats) -> None:
        """Add a message of `physiology/<channel>`."""
        is_converted_already = channel in self.channel_map.columns  # we published it ourselves
        if channel in self._units and not is_converted_already:
            values = self._units[channel].convert(values)
        is_stamped = np.isfinite(stamps_s)
        if is_stamped.any() and channel not in self._left_out:
            self._stamped.append({channel: (stamps_s[is_stamped], values[is_stamped])})

    def add_bare(self, stream: Stream, data: ArrayLike, arrival_s: float) -> None:
        """Add a message of one of the `PURDUE_STREAMS`."""
        row = np.atleast_1d(np.asarray(data, float))
        if len(row) == len(stream.columns):
            self._bare.append((stream, arrival_s, row))

    def poll(self, now_s: float) -> SampleBatch:
        converted = self._convert_bare()
        self._publish(converted.samples)
        messages = [self._stamped.popleft() for _ in range(len(self._stamped))]
        return replace(converted, samples=join_samples(messages))

    def _convert_bare(self) -> SampleBatch:
        arrivals_s, rows = defaultdict(list), defaultdict(list)
        while self._bare:
            stream, arrival_s, row = self._bare.popleft()
            arrivals_s[stream].append(arrival_s)
            rows[stream].append(row)
        known = self.channel_map.streams
        self.channel_map.offer([*known, *(stream for stream in rows if stream not in known)])
        for stream, stream_rows in rows.items():
            self.channel_map.receive(stream, np.array(arrivals_s[stream]), np.array(stream_rows))
        return self.channel_map.take()

    def close(self) -> None:
        """Do nothing: the subscriptions end with their node."""
