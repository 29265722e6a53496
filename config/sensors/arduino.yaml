# A board that prints a line for each sample: skin conductance in µS, then the pulse wave.
# Add sensor_port:=/dev/ttyACM0, and units:=eda=kOhm if the sketch prints resistance.
source: serial
channels: ["eda=1", "ppg=2"]
