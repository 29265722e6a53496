"""The speech node, which plays the sentences on the topic `speech`."""

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from affect_teleop.nodes.base import LATEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.speech.voice import BackgroundLoudspeaker, SpeechSettings
from affect_teleop.terminal import never_wait_for_terminal


class SpeechNode(BaseNode):
    """Plays the phrases that it knows. Without sound it says so and runs on."""

    def __init__(self) -> None:
        never_wait_for_terminal()
        super().__init__("speech")
        settings = self.declare_settings(SpeechSettings())
        self._loudspeaker = BackgroundLoudspeaker(settings.phrases)
        self._is_fault_logged = False
        self.create_subscription(
            String, "speech", lambda message: self._loudspeaker.say(message.data), LATEST
        )
        self.every(1.0, self._report)

    def _report(self) -> None:
        if fault := self._loudspeaker.fault:
            if not self._is_fault_logged:
                self._is_fault_logged = True
                self.get_logger().warning(fault)
            self.diagnose(fault, {}, level=DiagnosticStatus.WARN)
        elif not self._loudspeaker.is_ready:
            self.diagnose("waiting for the sound device", {}, level=DiagnosticStatus.WARN)
        else:
            self.diagnose("sound is on", {}, level=DiagnosticStatus.OK)


def main() -> None:
    """Run the speech node alone."""
    run_node(SpeechNode)


if __name__ == "__main__":
    main()
