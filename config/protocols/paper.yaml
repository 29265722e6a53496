# Rani and Sarkar's hour: anagrams on one day and Pong on the next, six days in all.
# The epochs' lengths are theirs. They do not say how many of each condition there were.
version: 1
baseline_s: 300
questions: [engagement, anxiety, boredom, frustration, anger]
seed: 0
sittings:
  - - {condition: anagrams-trivial, duration_s: 180, count: 4}
    - {condition: anagrams-balanced, duration_s: 180, count: 4}
    - {condition: anagrams-timed, duration_s: 180, count: 4}
    - {condition: anagrams-unsolvable, duration_s: 180, count: 4}
  - - {condition: pong-slow, duration_s: 240, count: 4}
    - {condition: pong-balanced, duration_s: 210, count: 4}
    - {condition: pong-frantic, duration_s: 120, count: 4}
    - {condition: pong-sluggish, duration_s: 120, count: 2}
    - {condition: pong-twitchy, duration_s: 120, count: 2}
    - {condition: pong-random, duration_s: 120, count: 2}
