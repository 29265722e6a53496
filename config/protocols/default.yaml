# About 25 minutes: a baseline, then 14 short rounds that cover every condition of both games.
version: 1
baseline_s: 180
questions: [engagement, anxiety, boredom, frustration, anger]
seed: 0  # of the order and the puzzles
# One list of rounds for each day, taken in turn. The program chooses the order within a list.
# Give each aim (boredom, engagement, anxiety, frustration) an even number of rounds.
sittings:
  - - {condition: anagrams-trivial, duration_s: 75, count: 2}
    - {condition: anagrams-balanced, duration_s: 75, count: 2}
    - {condition: anagrams-timed, duration_s: 75}
    - {condition: anagrams-unsolvable, duration_s: 75}
    - {condition: pong-slow, duration_s: 75, count: 2}
    - {condition: pong-balanced, duration_s: 75, count: 2}
    - {condition: pong-frantic, duration_s: 75}
    - {condition: pong-sluggish, duration_s: 75}
    - {condition: pong-twitchy, duration_s: 75}
    - {condition: pong-random, duration_s: 75}
