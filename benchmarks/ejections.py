"""The error of the pre-ejection period, ours and that of BioPsyKit's published methods.

    python benchmarks/ejections.py SIGNALS_FOLDER

The folder `icg` in it holds PEPbench's example data (Richer et al.): 139 fully labelled beats of
two people during head-up tilt, at 500 Hz. The peers are 18 pairs of a Q method and a B method.
Nobody is held out. Our rule was chosen on these two people, as was the best pair, so expect larger
errors on others.

BioPsyKit needs NumPy 1, so give it an environment apart from the other peers.
"""

import argparse
import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from biopsykit.signals.ecg import event_extraction as ecg_points
from biopsykit.signals.ecg.preprocessing import EcgPreprocessingNeurokit
from biopsykit.signals.ecg.segmentation import HeartbeatSegmentationNeurokit
from biopsykit.signals.icg import event_extraction as icg_points
from biopsykit.signals.icg.preprocessing import IcgPreprocessingBandpass

from affect_teleop.features.api import from_arrays
from affect_teleop.features.detections import find_events

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from support.heart import ICG_RATE_HZ, labelled_ejections, pep_errors_ms

Q_METHODS = ("Forouzanfar2018", "VanLien2013", "Martinez2004Neurokit")
B_METHODS = (
    *("Drost2022", "Debski1993SecondDerivative", "Stern1985", "Forouzanfar2018"),
    *("Lozano2007LinearRegression", "Arbol2017ThirdDerivative"),
)


def peers(samples):
    """The name of each pair of methods, its Q times and its periods."""
    rate = {"sampling_rate_hz": ICG_RATE_HZ}
    index = pd.date_range("2000", periods=len(samples["ecg"]), freq=f"{1000 // ICG_RATE_HZ}ms")
    ecg = pd.DataFrame({"ecg": samples["ecg"]}, index)
    icg = pd.DataFrame({"icg_der": samples["icg"]}, index)
    ecg = EcgPreprocessingNeurokit().clean(ecg=ecg, **rate).ecg_clean_
    icg = IcgPreprocessingBandpass().clean(icg=icg, **rate).icg_clean_
    beats = HeartbeatSegmentationNeurokit().extract(ecg=ecg, **rate).heartbeat_list_

    def points(method, **signals):
        return method().extract(heartbeats=beats, **signals, **rate).points_

    def times_s(method, **signals):
        return points(method, **signals).iloc[:, 0].to_numpy(float, na_value=np.nan) / ICG_RATE_HZ

    c_points = points(icg_points.CPointExtractionScipyFindPeaks, icg=icg)
    q_s = {n: times_s(getattr(ecg_points, f"QPeakExtraction{n}"), ecg=ecg) for n in Q_METHODS}
    b_s = {
        name: times_s(getattr(icg_points, f"BPointExtraction{name}"), icg=icg, c_points=c_points)
        for name in B_METHODS
    }
    for q, b in itertools.product(Q_METHODS, B_METHODS):
        yield f"Q {q}, B {b}", np.nan_to_num(q_s[q], nan=-1), 1000 * (b_s[b] - q_s[q])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    folder = parser.parse_args().signals / "icg"
    warnings.simplefilter("ignore")
    errors_ms = {}
    for person in (1, 2):
        samples, *labels_s = labelled_ejections(folder, person)
        found = find_events(from_arrays(ICG_RATE_HZ, **samples), "ejections")
        for name, *result in [("ours", found.times_s, found.columns["pep_ms"]), *peers(samples)]:
            errors_ms.setdefault(name, []).append(pep_errors_ms(*result, *labels_s))
    print("| Method | Beats | Mean absolute error, ms | Bias, ms | Person 1 | Person 2 |")
    print("|---" * 6 + "|")
    for name, people in errors_ms.items():
        both = np.concatenate(people)
        cells = [f"{np.nanmean(each):.1f}" for each in (abs(both), both, *map(abs, people))]
        print(f"| {name} | {np.isfinite(both).sum()} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
