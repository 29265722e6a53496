"""Adds one part to a drive's bag."""

from collections.abc import Callable

from mcap.writer import Writer

from affect_teleop.signals.bag.contents import Contents, Topic
from affect_teleop.signals.bag.folder import DriveFolder
from affect_teleop.signals.bag.reading import ROLE_KEY, Message
from affect_teleop.signals.bag.sealed_file import SealedFile

_MAX_WAITING_BYTES = 200 * 10**6  # hours of a drive
_OVERLAP_NS = 10**9  # an earlier recorder may have missed what was under way when it died


class BagWriter:
    def __init__(self, folder: DriveFolder, describe: Callable[[str], Topic]) -> None:
        """`describe` is asked once for each role, after its first message."""
        self._claim = folder.claim()
        self._describe = describe
        self._contents = Contents(folder.contents)
        self._recorded_until_ns = self._contents.end_ns - _OVERLAP_NS
        self._file = SealedFile(folder.next_part())
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2")
        self._messages: list[Message] = []
        self._latest_ns: dict[str, int] = {}  # by role
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, tuple[int, str]] = {}  # by role: its id, and its topic's name

    def add(self, message: Message) -> None:
        """DDS delivers in order, but a message that it had to repeat is stamped after the next."""
        latest_ns = self._latest_ns.get(message.role, 0)
        if message.received_ns <= latest_ns:
            message = message._replace(received_ns=latest_ns + 1)
        self._latest_ns[message.role] = message.received_ns
        self._messages.append(message)

    def add_kept(self, message: Message) -> None:
        """For a topic that sends its past to a new subscriber: an earlier part may hold it."""
        if message.published_ns >= self._recorded_until_ns:
            self.add(message)

    def commit(self) -> None:
        """Store what was added. After an OSError it is kept in memory for the next try."""
        self._encode()
        self._writer.flush()
        if self._channels:
            self._file.commit()
            self._contents.save()

    def close(self) -> None:
        """Also writes the part's index."""
        with self._claim:
            self.commit()
            if self._channels:
                self._writer.finish()
                self._file.commit(is_finished=True)

    def _encode(self) -> None:
        messages, self._messages = self._messages, []
        if not messages or len(self._file.waiting) > _MAX_WAITING_BYTES:
            return
        messages.sort(key=lambda message: message.received_ns)
        names = []
        for role, received_ns, published_ns, data in messages:
            channel, name = self._channels.get(role) or self._register(role)
            self._writer.add_message(channel, received_ns, data, published_ns)
            names.append(name)
        first_ns, last_ns = messages[0].received_ns, messages[-1].received_ns
        self._contents.count(self._file.path.name, names, first_ns, last_ns)

    def _register(self, role: str) -> tuple[int, str]:
        topic = self._describe(role)
        if topic.type not in self._schemas:
            self._schemas[topic.type] = self._writer.register_schema(
                topic.type, "ros2msg", topic.definition.encode()
            )
        listed = self._contents.list_topic(topic)
        metadata = {
            "offered_qos_profiles": listed["offered_qos_profiles"],
            "topic_type_hash": listed["type_description_hash"],
            ROLE_KEY: role,
        }
        channel = self._writer.register_channel(
            topic.name, "cdr", self._schemas[topic.type], metadata
        )
        self._channels[role] = channel, topic.name
        return self._channels[role]
