from affect_teleop.signals.synthetic import Artefact  # MOVED

__all__ = ["Artefact"]
