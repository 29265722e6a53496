"""Skin conductance: its tonic level, its responses, and short-window measures of its logarithm."""

import numpy as np

from affect_teleop.features.blocks import Blocks
from affect_teleop.features.channels.skin_contact import SETTLE_S, SkinContact
from affect_teleop.features.ledger import Largest, Series, Windows, Withdrawal
from affect_teleop.features.processor import ChannelProcessor, Context, Events, Tick
from affect_teleop.features.reasons import Codes
from affect_teleop.features.rises import Smoother
from affect_teleop.features.streaming import Filter, Tail
from affect_teleop.signals.recording import Floats

_RATE_HZ = 20
_RESPONSE_RATE_HZ = 4
_HISTORY_S = 7
_RISE_S = (0.5, 5.0)
_MIN_SLOPE_US_PER_S = 0.01  # anything slower is tonic drift
_NOISE_MARGIN = 6  # no rise of smoothed white noise is this many SDs high
_CUTOFFS_HZ, _CUTOFFS_AT_NOISE_US = (1.0, 0.5), (0.003, 0.008)
_ROUGHNESS_FLOOR = 3e-4


class Skin(ChannelProcessor):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "eda")
        ledger, self._contact = context.ledger, SkinContact(context.settings)
        booked = [Series(ledger) for _ in range(6)]
        self._tonic, self._heights, self._log, self._log_rise, self._rise, self._roughness = booked
        self._highest = Largest(ledger)
        self._withdrawal = Withdrawal(ledger, self.gate, SETTLE_S, booked, self._highest)

    def take(self, tick: Tick) -> None:
        super().take(tick)
        self._withdrawal.note_faults()

    def judge(self, blocks: Blocks) -> Codes:
        return self._contact.judge(blocks)

    def restart(self, rate_hz: int) -> None:
        self._low_pass = Filter(2, 0.05, "lowpass", 1)
        self._levels = Tail(2)
        self._smoothers = [Smoother(min(rate_hz, _RATE_HZ), hz, _HISTORY_S) for hz in _CUTOFFS_HZ]
        self._past_white_us = Tail(_HISTORY_S + 1)

    def digest(self, blocks: Blocks, tick: Tick) -> None:
        first, blocks = blocks.first, blocks.reduced(_RATE_HZ)
        means_us = blocks.values.sum(axis=1) / blocks.rate_hz
        self._tonic.put(first, self._low_pass(means_us))
        levels_us = self._levels(means_us)
        logs = np.log(levels_us)
        steps = logs[1:] - logs[:-1]
        self._log.put(first, logs[2:])
        self._log_rise.put(first, np.maximum(steps[1:], 0))
        self._rise.put(first, np.maximum(levels_us[2:] - levels_us[1:-1], 0))
        self._roughness.put(first, np.log(np.abs(steps[1:] - steps[:-1]) + _ROUGHNESS_FLOOR))
        if blocks.rate_hz >= _RESPONSE_RATE_HZ:
            self._find_responses(blocks, tick)

    def _find_responses(self, blocks: Blocks, tick: Tick) -> None:
        rows = slice(blocks.first - self._contact.first, blocks.stop - self._contact.first)
        # Noise would break a slow rise into pieces, each too small to count.
        white_us = self._past_white_us(self._contact.white_us[rows])
        shares = np.interp(white_us, _CUTOFFS_AT_NOISE_US, (0, 1))
        sharp, smooth = (smoother(blocks) for smoother in self._smoothers)
        wave = sharp.towards(smooth, shares.repeat(blocks.rate_hz))
        troughs, peaks, steepest = wave.rises(_RISE_S[1], _MIN_SLOPE_US_PER_S)
        if not len(peaks):
            return
        known = blocks.first + wave.rows(peaks)
        heights_us = wave.values[peaks] - wave.values[troughs]
        noise_us = self._contact.noise_us[known - self._contact.first]
        keep = heights_us >= self.settings.response_threshold_us
        keep &= heights_us >= _NOISE_MARGIN * noise_us
        keep &= peaks - troughs >= _RISE_S[0] * wave.rate_hz
        keep &= steepest > 2 * _MIN_SLOPE_US_PER_S
        known, heights_us = known[keep], heights_us[keep]
        self._heights.add(known, heights_us)
        self._highest.add(known, heights_us)
        columns = {"onset_s": wave.times_s[troughs[keep]], "height_us": heights_us}
        tick.report("responses", Events(wave.times_s[peaks[keep]], known, columns))

    def measure(self, windows: Windows) -> dict[str, Floats]:
        responses = windows.count(self._heights)
        return {
            "eda_tonic_mean_us": windows.mean(self._tonic),
            "eda_tonic_slope_us_per_min": windows.slope_per_min(self._tonic),
            "eda_tonic_sd_us": windows.sd(self._tonic),
            "eda_phasic_rate_per_min": windows.per_valid_min(responses, self.gate),
            "eda_phasic_mean_us": windows.total(self._heights) / np.maximum(responses, 1),
            "eda_phasic_max_us": windows.largest(self._highest),
            "eda_log_mean": windows.mean(self._log),
            "eda_log_slope_per_min": windows.slope_per_min(self._log),
            "eda_log_sd": windows.sd(self._log),
            "eda_log_rise_per_s": windows.mean(self._log_rise),
            "eda_rise_us_per_s": windows.mean(self._rise),
            "eda_log_roughness": windows.mean(self._roughness),
        }
