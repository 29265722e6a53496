# A Polar H10 chest strap through PolarBand2lsl. The stream's name is the user's choice.
source: lsl
channels: ["ecg=type:ECG/1"]
units: ["ecg=uV"]
