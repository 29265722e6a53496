# OpenSignals (PLUX, BITalino): one stream whose type is the device's address.
# Channels map by their labels, so choose each port's sensor in OpenSignals instead of RAW.
source: lsl
stream: "name:OpenSignals"
