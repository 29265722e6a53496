from affect_teleop.models.learner import TrainingOptions as TrainingOptions  # MOVED
