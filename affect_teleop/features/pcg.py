"""Heart sound (phonocardiogram, PCG): the size of its db4 wavelet details at levels 3 to 5."""

from functools import lru_cache

import numpy as np

from affect_teleop.features.catalog import Feature, MaskKey
from affect_teleop.features.processor import ChannelProcessor, Processor, ProcessorContext, Tick
from affect_teleop.features.quality import flat_or_piled_up, is_mains, is_outside, roughness
from affect_teleop.features.reasons import MAINS, Codes, first_reason, reason_code
from affect_teleop.features.streaming import Blocks, Flags, RunningMedian, Tail, frames
from affect_teleop.features.windows import ValueSeries, Windows
from affect_teleop.signals.recording import Floats

_SPOKEN_OVER = reason_code("the robot is speaking")
_NOT_THE_HEART = reason_code("noise or a voice")
_UNUSUAL_LEVEL = reason_code("much louder or softer than usual")

_RATE_HZ = 1000  # the bands of the levels hold at this rate, so other rates are converted to it
_LEVELS = (3, 4, 5)
_COEFFICIENTS_HZ = 125
_CLIPPED_SHARE = 0.1
_NOISE_ROUGHNESS = 1.0  # this is the roughness of a tone of 167 Hz
# Gaussian noise has this mean absolute value over its SD. Beats with pauses between them have less.
_GAUSSIAN_SIZE = (2 / np.pi) ** 0.5


class PcgProcessor(ChannelProcessor):
    """Computes the detail coefficients as the samples arrive.

    This departs from the usual decimated transform: every level is taken 125 times a second, so
    that each second has the same number of coefficients. `pywt.wavedec` cannot do that, and it pads
    the edges of every chunk, so PyWavelets supplies the wavelets and they are applied here.
    """

    channels = ("pcg",)
    gives = (
        Feature("pcg_d3_mean_au", "au", "mean absolute detail, 62 to 125 Hz", min_window_s=10),
        Feature("pcg_d4_mean_au", "au", "mean absolute detail, 31 to 62 Hz", min_window_s=10),
        Feature("pcg_d5_mean_au", "au", "mean absolute detail, 16 to 31 Hz", min_window_s=10),
        Feature("pcg_d3_sd_au", "au", "SD of the details, 62 to 125 Hz", min_window_s=10),
        Feature("pcg_d4_sd_au", "au", "SD of the details, 31 to 62 Hz", min_window_s=10),
        Feature("pcg_d5_sd_au", "au", "SD of the details, 16 to 31 Hz", min_window_s=10),
    )
    min_rate_hz = 500
    max_rate_hz = _RATE_HZ
    reason_if_undefined = "only noise"
    column_order = 80

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._speech: SpeechProcessor = context.require("speech")
        self._details = [ValueSeries(context.store) for _ in _LEVELS]
        self._sizes = [ValueSeries(context.store) for _ in _LEVELS]
        self._usual_loudness = RunningMedian(181)

    def check_quality(self, blocks: Blocks) -> Codes:
        roughness_limit = _NOISE_ROUGHNESS * min(_RATE_HZ / blocks.rate_hz, 1.5)
        return first_reason(
            flat_or_piled_up(blocks.values, _CLIPPED_SHARE),
            (is_mains(blocks.values, self.settings.mains_candidates_hz, share=0.8), MAINS),
            (roughness(blocks.values) > roughness_limit, _NOT_THE_HEART),
        )

    def restart(self, rate_hz: int) -> None:
        self._wavelets = _wavelets(rate_hz)
        self._tail = Tail(self._wavelets.shape[1] - 1)

    def process(self, blocks: Blocks, tick: Tick) -> Codes:
        histories = frames(self._tail(blocks.values.ravel()), self._wavelets.shape[1])
        places = np.arange(_COEFFICIENTS_HZ) * blocks.rate_hz // _COEFFICIENTS_HZ
        taken = histories.reshape(len(blocks), blocks.rate_hz, -1)[:, places]
        details = np.einsum("sct,lt->lsc", taken, self._wavelets)  # levels × seconds × coefficients
        sizes = np.abs(details)

        loudness = sizes.sum(axis=2).sum(axis=0)
        relative_loudness = loudness / self._usual_loudness(loudness)
        reasons = first_reason(
            (self._speech.is_heard_during(blocks, tick), _SPOKEN_OVER),
            (is_outside(relative_loudness, self.settings.level_range), _UNUSUAL_LEVEL),
        )
        is_usable = reasons == 0
        for place in range(len(_LEVELS)):
            self._details[place].put(blocks.first, details[place], where=is_usable)
            self._sizes[place].put(blocks.first, sizes[place], where=is_usable)
        return reasons

    def features(self, windows: Windows) -> dict[str, Floats]:
        means = np.array([windows.mean(series) for series in self._sizes])
        sds = np.array([windows.sd(series) for series in self._details])
        is_noise = (np.abs(means / sds - _GAUSSIAN_SIZE) < 0.03).all(axis=0)
        means[:, is_noise] = sds[:, is_noise] = np.nan
        features = {}
        for level, mean, sd in zip(_LEVELS, means, sds, strict=True):
            features[f"pcg_d{level}_mean_au"] = mean
            features[f"pcg_d{level}_sd_au"] = sd
        return features


@lru_cache(maxsize=8)
def _wavelets(rate_hz: int) -> Floats:
    """A row for each level, whose product with the latest samples is that level's coefficient.

    Below 1000 Hz the wavelets are resampled, which is the same as resampling the signal.
    """
    # Every run loads this module, but few have heart sound. The others save 8 ms and 2 MB.
    import pywt

    rows = [pywt.upcoef("d", [1.0], "db4", level=level) for level in _LEVELS]
    length = len(rows[-1])
    wavelets = np.array([np.pad(row, (length - len(row), 0)) for row in rows])
    if rate_hz == _RATE_HZ:
        return wavelets
    slow = np.arange(length * rate_hz // _RATE_HZ + 1)
    resampled: Floats = wavelets @ np.sinc(np.arange(length)[:, None] * rate_hz / _RATE_HZ - slow)
    resampled -= resampled.mean(axis=1, keepdims=True)  # a constant signal must still give 0
    return resampled


class SpeechProcessor(Processor):
    """Knows when the robot speaks, since a heart microphone hears that too.

    Each sample of the channel `speech` is the start of a sentence, and its length in seconds.
    """

    channels = ("speech",)

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._until_s = -np.inf
        self._is_heard: Flags | None = None  # for each second of the latest tick

    @classmethod
    def default_masks(cls, name: str) -> tuple[MaskKey, ...]:
        return ()

    def update(self, tick: Tick) -> None:
        spoken = tick.samples["speech"]
        ends_s = np.maximum.accumulate(np.append(self._until_s, spoken.times_s + spoken.values))
        seconds = np.arange(tick.first, tick.stop)
        self._is_heard = ends_s[spoken.times_s.searchsorted(seconds + 1)] > seconds
        self._until_s = ends_s[-1]

    def is_heard_during(self, blocks: Blocks, tick: Tick) -> Flags:
        """Whether the robot speaks in each of these seconds."""
        if self._is_heard is None:
            return np.zeros(len(blocks), dtype=bool)
        return self._is_heard[tick.rows_of(blocks)]
