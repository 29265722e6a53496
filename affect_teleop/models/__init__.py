"""Models that estimate engagement or stress from features, and their training and evaluation.

Estimating starts at `estimator`, and training at `training.fit`. A method is a `learner.Learner`,
and what it fits is a `predictor.Predictor`.
"""
