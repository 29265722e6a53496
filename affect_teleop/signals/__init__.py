"""Our channels and units, recordings and their labels, and a synthetic operator.

The rules that files and live streams have in common are here too: `selection`, `unit_choice`,
`timing` and `intervals`.
"""
