"""All that the engagement node does, without ROS.

`engagement.LiveEngagement` takes a source's batches and says what to publish. It runs the models
through `estimators`, and takes the resting baseline through `rest`.
"""
