"""A synthetic support desk made of keyword rules, with a stand-in for a model's delay and cost."""

import asyncio
import json
import random
import re
import unicodedata
from pathlib import Path

from oloproof import current_case

SETTINGS = json.loads(Path("settings.json").read_text(encoding="utf-8"))
KEYWORDS = {
    "en": {
        "billing": "charged|invoice",
        "delivery": "parcel|courier",
        "account": "password|login",
        "returns": "return|exchange",
    },
    "pt": {
        "billing": "cobrança|fatura",
        "delivery": "não chegou|entrega",
        "account": "senha|sessão",
        "returns": "devolução|substituição",
    },
    "de": {
        "billing": "rechnung|gebühr",
        "delivery": "paket|lieferung",
        "account": "passwort|anmeldung",
        "returns": "zurück|umtausch",
    },
}
PROMISES = {
    "billing": "We will check the charge and write to you within one day.",
    "delivery": "We are tracing it and will write to you within one day.",
    "account": "We have sent you a link to sign in.",
    "returns": "We will send you a label within two days.",
    "general": "Thank you for your message.",
}
CARD = re.compile(r"(\d{4} ){3}\d{4}")
ATTACHMENT_LIMIT_MB = 20


async def answer(ticket):
    draw = random.Random(f"{ticket['text']}{SETTINGS}")
    await asyncio.sleep(draw.lognormvariate(-4.2, 0.5))
    if ticket.get("attachment_mb", 0) > ATTACHMENT_LIMIT_MB:
        raise ValueError(f"the attachment of {ticket['attachment_mb']} MB is over the limit")
    queue = route(ticket["text"].lower())
    quoted = CARD.sub("[card]", ticket["text"]) if SETTINGS["mask_cards"] else ticket["text"]
    reply = f"You wrote: “{quoted}” {PROMISES[queue]}"
    tokens_in, tokens_out = 180 * len(SETTINGS["languages"]) + len(ticket["text"]) // 4, len(reply) // 4
    current_case().usage(
        input_tokens=tokens_in, output_tokens=tokens_out, cost_usd=tokens_in * 3e-6 + tokens_out * 15e-6
    )
    return {"queue": queue, "reply": reply}


def route(text):
    if SETTINGS["fold_accents"]:
        # The regression: the keywords keep their accents, so they no longer match.
        text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    rules = (rule for language in SETTINGS["languages"] for rule in KEYWORDS[language].items())
    return next((queue for queue, pattern in rules if re.search(pattern, text)), "general")
