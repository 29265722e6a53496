# A BIOPAC rack through AppBiopac-Python. It sends no labels, units or rate. The rate is measured;
# name the columns in the order of your modules, as in channels:=ecg=1,eda=2 units:=ecg=mV.
# The sender runs on Windows: name that computer with sensor_host:=ADDRESS.
source: lsl
stream: "name:biopac"
