"""Labels as devices and people write them are taken for the right channel, or for none."""

import pytest

from affect_teleop.signals.channels import guess_channel


def test_sensors_go_by_the_names_that_opensignals_streams():
    assert list(map(guess_channel, ["ECGBIT1", "RESPBIT0", "EDABITREV2"])) == ["ecg", "resp", "eda"]


def test_the_temperature_of_a_shimmers_barometer_is_not_that_of_the_skin():
    assert guess_channel("SHIMMER_40AC_TEMPERATURE_BMP280_CAL") is None


def test_labels_of_other_things_are_not_taken_for_signals():
    labels = ["EMG", "EDA_Phasic", "GSR_Range", "Resp rate", "room temp", "HRV", "i", "SpO2"]
    assert [guess_channel(label) for label in labels] == [None] * len(labels)


@pytest.mark.parametrize(
    ("channel", "labels"),
    [
        ("resp", ["RESP", "Resp chest", "RSP_Raw", "BreathingWaveform", "P01 respiration"]),
        ("ppg", ["pulse", "PulseSensor", "Blood Volume Pulse", "pulse_wave", "E4_BVP"]),
        ("ecg", ["II", "V5", "aVR", "lead I", "ECG_V1", "ecg_anna"]),
        ("eda", ["EDA index finger", "Galvanic Skin Response", "GSR_Shimmer"]),
        ("hr", ["pulse_bpm", "Polar HR", "heart rate beats per min"]),
        ("acc_x", ["ACC_x", "accx", "Accel_LN_X_CAL", "imu_acc_x", "IMU Accel X"]),
        ("resp", ["RSP, X, RSPEC-R", "RSP2-R", "Resp RIP", "resp_trace", "sub01_resp"]),
        ("ppg", ["Pulse Transducer", "earlobe pulse", "Pulse, X, PPGED-R", "ppg_left_index"]),
        ("eda", ["EDA trial 1", "GSR_index_middle", "EDA, Y, PPGED-R", "eda_robot"]),
        ("hr", ["current_hr", "hr_current", "Current Heart Rate"]),
        ("ibi", ["rr_duration"]),
        ("temp", ["Contact temperature"]),
    ],
)
def test_the_usual_labels_of_signals_are_known(channel, labels):
    assert list(map(guess_channel, labels)) == [channel] * len(labels)
