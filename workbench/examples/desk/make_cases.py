"""Writes cases.jsonl: synthetic support tickets, the same on every machine."""

import json
import random
from pathlib import Path

PROBLEMS = {
    "en": {
        "billing": ["I was charged twice for order {n}", "The invoice for order {n} shows the wrong amount"],
        "delivery": ["My parcel for order {n} has not arrived", "The courier left order {n} in the rain"],
        "account": ["I cannot reset my password", "The login page rejects my code"],
        "returns": ["I would like to return order {n}", "Order {n} is the wrong size, can I exchange it"],
    },
    "pt": {
        "billing": ["Há uma cobrança em dobro no pedido {n}", "A fatura do pedido {n} tem o valor errado"],
        "delivery": ["O pedido {n} ainda não chegou", "A entrega do pedido {n} está atrasada"],
        "account": ["Não consigo mudar a minha senha", "Não consigo iniciar sessão"],
        "returns": ["Quero fazer a devolução do pedido {n}", "Peço a substituição do pedido {n}"],
    },
    "de": {
        "billing": ["Die Rechnung für Bestellung {n} ist falsch", "Die Gebühr für {n} wurde doppelt abgebucht"],
        "delivery": ["Mein Paket {n} ist nicht angekommen", "Die Lieferung {n} ist verspätet"],
        "account": ["Ich habe mein Passwort vergessen", "Die Anmeldung schlägt fehl"],
        "returns": ["Ich möchte Bestellung {n} zurückgeben", "Bitte um Umtausch von Bestellung {n}"],
    },
}
GREETINGS = {
    "en": ["Hello. ", "Good morning. ", ""],
    "pt": ["Olá. ", "Bom dia. ", ""],
    "de": ["Hallo. ", "Guten Tag. ", ""],
}
VAGUE = {
    "en": "Something is wrong with order {n}, please help",
    "pt": "Tenho um problema com o pedido {n}",
    "de": "Mit Bestellung {n} stimmt etwas nicht",
}
TEST_CARD = " 4111 1111 1111 1111"


def ticket(index, draw):
    language = draw.choices(list(PROBLEMS), [62, 23, 15])[0]
    queue = draw.choice(list(PROBLEMS[language]))
    channel = draw.choices(["email", "chat", "phone"], [5, 4, 1])[0]
    vague = draw.random() < (0.16 if channel == "phone" else 0.025)
    problem = VAGUE[language] if vague else draw.choice(PROBLEMS[language][queue])
    text = f"{draw.choice(GREETINGS[language])}{problem.format(n=10_000 + draw.randrange(90_000))}."
    text += TEST_CARD if queue == "billing" and draw.random() < 0.1 else ""
    given = {"text": text} | ({"attachment_mb": draw.randint(1, 24)} if draw.random() < 0.04 else {})
    metadata = {"language": language, "channel": channel, "plan": draw.choice(["free", "team", "business"])}
    return {"id": f"ticket-{index:04}", "input": given, "expected": {"queue": queue}, "metadata": metadata}


if __name__ == "__main__":
    draw = random.Random(7)
    lines = (json.dumps(ticket(index, draw), ensure_ascii=False) + "\n" for index in range(800))
    Path("cases.jsonl").write_text("".join(lines), encoding="utf-8")
