"""The five self-reports of Rani and Sarkar, and their scale.

They are apart from `rating` so that code without a window can use them without loading pygame.
"""

SCALE = range(1, 10)
QUESTIONS = {
    "engagement": "How engaged were you?",
    "anxiety": "How anxious did you feel?",
    "boredom": "How bored did you feel?",
    "frustration": "How frustrated did you feel?",
    "anger": "How angry did you feel?",
}
