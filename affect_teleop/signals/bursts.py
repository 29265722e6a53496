from affect_teleop.signals.timing import LONGEST_WAIT_S, SHORTEST_GAP_S, find_bursts  # MOVED

__all__ = ["LONGEST_WAIT_S", "SHORTEST_GAP_S", "find_bursts"]
