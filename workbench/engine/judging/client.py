"""One model as a judge, shared by the workers of a run."""

from typing import Any

import msgspec

from workbench.engine.evaluators.registry import Unmeasurable
from workbench.engine.judging import formats
from workbench.engine.judging.access import Access
from workbench.engine.judging.prompt import REMINDER, read_verdict
from workbench.engine.recorder import current_case
from workbench.engine.requests import JsonEndpoint
from workbench.engine.retries import HttpError
from workbench.engine.secrets import without_secrets
from workbench.project.config import Price
from workbench.records.cases import Measurement
from workbench.records.jsontext import preview
from workbench.records.labels import SERVED_MODEL

MOST_REQUESTS = 4
"""For one verdict: asking again, and twice finding a setting rejected."""

_ATTEMPTS_WHEN_BUSY = 12
"""With a fifth of requests turned away, the usual four would lose a case in every 625."""
_DEAD_ENDS = 5
"""After this many in a row of the errors that no wait cures, the remaining cases are not sent."""


class Judge:
    def __init__(
        self,
        provider: formats.Provider,
        model: str,
        access: Access,
        settings: dict[str, Any],
        timeout_s: float,
        price: Price | None,
    ) -> None:
        self._provider, self._model, self._access, self._price = provider, model, access, price
        self._settings = settings
        self._endpoint = JsonEndpoint(access.url, access.headers, timeout_s, access.secrets)
        self._dead_ends: list[str] = []

    def verdict(self, prompt: str) -> Measurement:
        """Asks once more if the reply cannot be read. Whatever it raises makes the case missing."""
        for text in (prompt, prompt + REMINDER):
            reply = self._reply_to(text)
            if reply.refused:
                raise Unmeasurable(f"The judge declined to answer. {self._excerpt(reply)}".strip())
            if reply.cut_off:
                raise Unmeasurable("The judge's reply was cut off. Raise max_tokens, which reasoning counts against.")
            if found := read_verdict(reply.text):
                passed, rationale = found
                detail = {
                    SERVED_MODEL: self._hidden(reply.model or self._model),
                    "input_tokens": reply.input_tokens,
                    "output_tokens": reply.output_tokens,
                    "temperature": self._settings.get("temperature"),
                }
                return Measurement(passed, rationale=rationale and self._hidden(rationale), detail=detail)
        raise Unmeasurable(
            f'Asked twice, the judge gave no single true or false "pass". {self._excerpt(reply)}'.strip()
        )

    def _reply_to(self, text: str) -> formats.Reply:
        try:
            reply = formats.read_reply(self._provider, self._send(text))
        except msgspec.ValidationError:
            raise Unmeasurable(
                f"{self._access.url} does not answer as provider {self._provider} does. Check provider and base_url."
            ) from None
        read, written = reply.input_tokens, reply.output_tokens
        cost = self._price.cost(read, written) if self._price and read is not None and written is not None else None
        current_case().usage(input_tokens=read, output_tokens=written, cost_usd=cost)
        return reply

    def _send(self, text: str) -> Any:
        if len(seen := self._dead_ends) >= _DEAD_ENDS:
            raise Unmeasurable(seen[-1])
        settings = self._settings
        try:
            document = self._endpoint.send(
                {"model": self._model, "messages": [{"role": "user", "content": text}], **settings}
            )
        except HttpError as error:
            if error.status in (400, 422) and (accepted := formats.settings_after_refusal(settings, error.body)):
                self._settings = accepted
                return self._send(text)
            if reason := self._dead_end(error):
                self._dead_ends.append(reason)
                raise Unmeasurable(reason) from None
            if error.status in (429, 529):
                error.attempts = _ATTEMPTS_WHEN_BUSY
            raise
        self._dead_ends = []
        return document

    def _dead_end(self, error: HttpError) -> str | None:
        if formats.out_of_funds(error.status, error.body):
            return f"The provider's quota or credit is used up (HTTP {error.status}). Raise it, and run again."
        if error.status == 404:
            return f"{self._access.url} has no model {self._model} (HTTP 404). Check model and base_url."
        if error.status != 401:
            return None
        # The body is left out: it may quote a part of the key, which no search for the whole would find.
        if variable := self._access.key_variable:
            return f"The provider refused the key in {variable} (HTTP 401). Set a valid one, and run again."
        return "The server asks for a key (HTTP 401). Add api_key_env, naming the variable that holds it."

    def _excerpt(self, reply: formats.Reply) -> str:
        return f"It said: {preview(self._hidden(reply.text))}" if reply.text.strip() else ""

    def _hidden(self, text: str) -> str:
        return without_secrets(text, self._access.secrets)
