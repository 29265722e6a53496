# EmotiBit Oscilloscope: one stream for each signal, and no units declared.
# With two devices in the room, add stream:=source_id:<the serial number>.
# If the Oscilloscope runs on another computer, name that with sensor_host:=ADDRESS.
source: lsl
channels:
  - "eda=name:EDA"
  - "ppg=name:PPG_GRN"
  - "temp=name:TEMP1"  # boards with a thermopile: channels:=temp=name:THERM
  - "hr=name:HR"
  - "acc_x=name:ACC_X"
  - "acc_y=name:ACC_Y"
  - "acc_z=name:ACC_Z"
units: ["eda=uS"]
