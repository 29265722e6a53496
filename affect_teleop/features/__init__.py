"""Turns physiological samples into features over sliding windows.

`engine` runs the processors, and `api` runs the engine over a whole recording. `processor` says
what a processor is, and `catalog` lists the features of those that are installed. The modules that
are named after a signal, such as `ecg` and `eda`, hold our own processors.
"""
