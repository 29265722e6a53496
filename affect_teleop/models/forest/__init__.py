"""The default method, `forest`: trees and a linear model over running averages, smoothed in time.

1. `inputs` averages short-window features over 15, 60 and 200 s, and sets the averages against the
   baseline, the last 400 s and their peak so far.
2. The ratings become a few states. Codes are states as they are, and graded ratings are clustered
   into four about each person's own level.
3. The evidence for each state is the mean of 96 extremely randomised trees and a logistic
   regression.
4. A hidden Markov filter runs forward over the evidence. The estimate is the mean of the states'
   ratings under its belief.

`predictor` runs these steps, and `training` fits them.
"""
