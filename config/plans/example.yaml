# A plan of trials, for plan:=FILE. What stands above `trials` holds for all of them, and each
# trial may change any of it. The `trials` section of config/teleop.yaml explains the names.
version: 1
limit_s: 300
rate_every_s: 100
rate_at_end: true
questions: [engagement, frustration]
trials:
  - {condition: practice, adapt: false, limit_s: 90, rate_every_s: 0}
  - {condition: adaptive, adapt: true}
  - {condition: control, adapt: false}
