import io

import numpy as np
import pandas as pd
import pytest


def test_features_subtracts_the_mean_of_the_baseline_and_not_its_median(cli, tmp_path):
    times_s = np.arange(300.0)
    rates_bpm = 60 + np.sin(times_s) + 30 * np.exp(-(((times_s - 90) / 15) ** 2))
    path = tmp_path / "heart.csv"
    pd.DataFrame({"time_s": times_s, "hr": rates_bpm}).to_csv(path, index=False)

    def rates(*words):
        table = pd.read_csv(io.StringIO(cli("features", path, "--window", 20, *words)[1]))
        return table.set_index("time_s").hr_mean_bpm

    plain = rates()
    resting = plain.loc[:180]
    assert resting.mean() > resting.median() + 3
    subtracted = plain - rates("--baseline", "0:180")
    assert subtracted.to_numpy() == pytest.approx(resting.mean(), abs=0.01)
