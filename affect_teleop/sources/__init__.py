"""Where samples come from while the robot runs: sensors, a replay or a synthetic operator.

`opening.open_source` makes a `source.Source` from `settings.SourceSettings`, and each read of a
source gives a `source.SampleBatch`. A live sample passes through these modules in turn:

1. `lsl`, `serial_lines` or `topics` receives it.
2. `streams` decides which of our channels it belongs to, and converts it.
3. `clocks` gives it a time on the one clock that all channels share.
4. `live` leaves it out if the sender only repeated an old reading.
"""
