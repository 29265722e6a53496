"""Plays the sentences on `speech`."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from affect_teleop.nodes.base import LATEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.speech.voice import Loudspeaker, SpeechSettings, check_phrases


class SpeechNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("speech")
        phrases = self.declare_settings(SpeechSettings()).phrases
        check_phrases(phrases)
        self._loudspeaker = Loudspeaker(phrases)
        if self._loudspeaker.fault:
            self.get_logger().warning(self._loudspeaker.fault)
        self.create_subscription(String, "speech", self._speech_callback, LATEST)
        self.every(1.0, self._report)

    def _speech_callback(self, message: Any) -> None:
        self._loudspeaker.say(message.data)

    def _report(self) -> None:
        fault = self._loudspeaker.fault
        level = DiagnosticStatus.WARN if fault else DiagnosticStatus.OK
        self.diagnose(fault or "sound is on", {}, level=level)


def main() -> None:
    run_node(SpeechNode)


if __name__ == "__main__":
    main()
