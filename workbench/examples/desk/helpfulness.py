"""A synthetic stand-in for a model that judges replies. Like one, it is sometimes wrong."""

import random


def is_helpful(case):
    reply = case.output["reply"]
    helpful = "We " in reply
    if random.Random(reply).random() < 0.04:
        helpful = not helpful
    return helpful, "The reply says what happens next." if helpful else "The reply leaves the next step unclear."
