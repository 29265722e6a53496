"""Why something is missing, as small numbers that fit in arrays. Code 0 means that all is well."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int64]

CODE_LIMIT = 4096
_TEXTS = [""]


def reason_code(text: str) -> int:
    """The number for these words. Keep measured values out of them: every text is kept."""
    if text not in _TEXTS:
        _TEXTS.append(text)
    return _TEXTS.index(text)


def reason_text(code: int) -> str:
    return _TEXTS[code]


def first_fault(*rules: tuple[NDArray[np.bool_], int] | Codes) -> Codes:
    """Per element, the first code that applies, or 0. A rule is flags and their code, or codes."""
    codes: Codes = np.zeros(1, dtype=np.int64)
    for rule in reversed(rules):
        holds, code = rule if isinstance(rule, tuple) else (rule, rule)
        codes = np.where(holds, code, codes)
    return codes


NO_SAMPLES = reason_code("no samples")
GAP = reason_code("a gap in the samples")
BACKWARDS = reason_code("the time stamps went backwards")  # the last fault of the link
FLAT = reason_code("flat")
CLIPPED = reason_code("clipped")
NOISE = reason_code("only noise")
MAINS = reason_code("mostly mains hum")
TOO_SLOW = reason_code("sampled too slowly")
NOT_WORN = reason_code("not worn, as the skin is off and the wave shows no pulse")


def is_in_the_samples(codes: Codes) -> NDArray[np.bool_]:
    """A fault of the sensor, and not of the link, casts doubt on the samples around it."""
    return codes > BACKWARDS
