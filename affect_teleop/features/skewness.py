"""How lopsided a wave is, which tells which way up a sensor is wired."""

from affect_teleop.signals.recording import Floats


def skewness(rows: Floats) -> Floats:
    centred = rows - rows.sum(axis=1, keepdims=True) / rows.shape[1]
    squares = centred * centred
    skews: Floats = (squares * centred).sum(axis=1) / (squares.sum(axis=1) ** 1.5 + 1e-300)
    return skews * float(rows.shape[1] ** 0.5)
