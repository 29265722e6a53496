"""Heart sound: the size of its db4 wavelet details.

When the robot speaks, told as a channel: each sample is a start time and a length in seconds.
"""

from functools import lru_cache

import numpy as np

from affect_teleop.features.processor import ChannelProcessor, Context, Processor, Tick
from affect_teleop.features.quality import flat_or_piled_up, is_mains, is_outside, roughness
from affect_teleop.features.reasons import MAINS, Codes, first_fault, reason_code
from affect_teleop.features.streaming import Blocks, Flags, RunningMedian, Tail, frames
from affect_teleop.features.windows import Series, Windows
from affect_teleop.signals.recording import Floats


class Speech(Processor):
    channels = ("speech",)

    def __init__(self, context: Context) -> None:
        self._until_s = -np.inf
        self.is_heard: Flags | None = None  # per second of the latest tick

    def take(self, tick: Tick) -> None:
        spoken = tick.arrivals["speech"]
        ends_s = np.maximum.accumulate(np.append(self._until_s, spoken.times_s + spoken.values))
        seconds = np.arange(tick.first, tick.stop)
        self.is_heard = ends_s[spoken.times_s.searchsorted(seconds + 1)] > seconds
        self._until_s = ends_s[-1]

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return {}


_SPOKEN_OVER = reason_code("the robot is speaking")
_NOT_THE_HEART = reason_code("noise or a voice")
_UNUSUAL_LEVEL = reason_code("much louder or softer than usual")

_RATE_HZ = 1000  # at which the levels mean 62-125, 31-62 and 16-31 Hz
_LEVELS = (3, 4, 5)
_COEFFICIENTS_HZ = 125
_CLIPPED_SHARE = 0.1
_NOISE_ROUGHNESS = 1.0  # that of a tone of 167 Hz
_GAUSSIAN_SIZE = (2 / np.pi) ** 0.5  # mean absolute value over SD; beats with pauses have less
_DB4 = np.array(
    [
        *(-0.010597401785069032, 0.0328830116668852, 0.030841381835560764, -0.18703481171909309),
        *(-0.027983769416859854, 0.6308807679298589, 0.7148465705529157, 0.2303778133088965),
    ]
)


class HeartSound(ChannelProcessor):
    """All levels are taken 125 times a second, so that each second has as many coefficients."""

    min_rate_hz = 500
    max_rate_hz = _RATE_HZ

    def __init__(self, context: Context) -> None:
        speech = context.require("speech")
        assert isinstance(speech, Speech)
        super().__init__(context, "pcg")
        self._speech = speech
        self._signed = [Series(context.ledger) for _ in _LEVELS]
        self._sizes = [Series(context.ledger) for _ in _LEVELS]
        self._usual_level = RunningMedian(181)

    def judge(self, blocks: Blocks) -> Codes:
        limit = _NOISE_ROUGHNESS * min(_RATE_HZ / blocks.rate_hz, 1.5)
        return first_fault(
            flat_or_piled_up(blocks.values, _CLIPPED_SHARE),
            (is_mains(blocks.values, self.settings.mains_candidates_hz, share=0.8), MAINS),
            (roughness(blocks.values) > limit, _NOT_THE_HEART),
        )

    def restart(self, rate_hz: int) -> None:
        self._wavelets = _wavelets(rate_hz)
        self._tail = Tail(self._wavelets.shape[1] - 1)

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        rate_hz = blocks.rate_hz
        history = frames(self._tail(blocks.values.ravel()), self._wavelets.shape[1])
        places = np.arange(_COEFFICIENTS_HZ) * rate_hz // _COEFFICIENTS_HZ
        taken = history.reshape(len(blocks), rate_hz, -1)[:, places]
        details = np.einsum("sct,lt->lsc", taken, self._wavelets)
        sizes = np.abs(details)

        levels = sizes.sum(axis=2).sum(axis=0)
        is_spoken_over = np.zeros(len(blocks), dtype=bool)
        if self._speech.is_heard is not None:
            is_spoken_over = self._speech.is_heard[tick.rows_of(blocks)]
        is_unusual = is_outside(levels / self._usual_level(levels), self.settings.level_range)
        faults = first_fault((is_spoken_over, _SPOKEN_OVER), (is_unusual, _UNUSUAL_LEVEL))
        for series, values in zip(self._signed + self._sizes, [*details, *sizes], strict=True):
            series.put(blocks.first, values, where=faults == 0)
        return faults

    def measure(self, windows: Windows) -> dict[str, Floats]:
        means = np.array([windows.mean(series) for series in self._sizes])
        sds = np.array([windows.sd(series) for series in self._signed])
        is_noise = (np.abs(means / sds - _GAUSSIAN_SIZE) < 0.03).all(axis=0)
        means[:, is_noise] = sds[:, is_noise] = np.nan
        return {
            f"pcg_d{level}_{statistic}_au": rows[place]
            for statistic, rows in (("mean", means), ("sd", sds))
            for place, level in enumerate(_LEVELS)
        }


@lru_cache(maxsize=8)
def _wavelets(rate_hz: int) -> Floats:
    """A row per level, whose product with the latest samples is that level's coefficient.

    Below 1000 Hz the wavelets are resampled, which is the same as resampling the signal.
    """
    high_pass = _DB4[::-1] * (-1.0) ** np.arange(1, len(_DB4) + 1)
    smoothing, rows = np.ones(1), []
    for level in range(1, max(_LEVELS) + 1):
        spread = np.zeros((2, (len(_DB4) - 1) * 2 ** (level - 1) + 1))
        spread[:, :: 2 ** (level - 1)] = high_pass, _DB4
        detail, smoothing = np.convolve(smoothing, spread[0]), np.convolve(smoothing, spread[1])
        if level in _LEVELS:
            rows.append(detail[::-1])
    length = len(rows[-1])
    wavelets = np.array([np.pad(row, (length - len(row), 0)) for row in rows])
    if rate_hz == _RATE_HZ:
        return wavelets
    slow = np.arange(length * rate_hz // _RATE_HZ + 1)
    resampled: Floats = wavelets @ np.sinc(np.arange(length)[:, None] * rate_hz / _RATE_HZ - slow)
    resampled -= resampled.mean(axis=1, keepdims=True)  # an offset must still give 0
    return resampled
