"""A synthetic ticket router made of keyword rules. Replace `route` with a call to your own system."""

from oloproof import current_case

KEYWORDS = {
    "billing": ("invoice", "charged", "refund"),
    "delivery": ("parcel", "courier", "tracking"),
    "account": ("password", "sign in", "email address"),
}


def route(ticket):
    text = ticket["text"].lower()
    queue = next((name for name, words in KEYWORDS.items() if any(word in text for word in words)), "general")
    # These figures are made up. Report what your model's provider does.
    current_case().usage(input_tokens=len(text.split()), output_tokens=12, cost_usd=0.0002 + len(text) * 1e-6)
    return {"queue": queue, "reply": f"Thank you. Our {queue} team will answer within a day."}
