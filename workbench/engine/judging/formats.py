"""Replies of Anthropic's Messages API and OpenAI's Chat Completions API, and what their errors mean."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from workbench.records.jsontext import Json

type Provider = Literal["anthropic", "openai", "openai_compatible"]
type _Tokens = Annotated[int, Meta(ge=0, le=10**12)] | None

_CUT_OFF = ("max_tokens", "length", "model_context_window_exceeded")
_REFUSED = ("refusal", "content_filter")
# Both providers report some of these as 429, like a rate limit, but no wait cures them.
_OUT_OF_FUNDS = re.compile(
    "insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
    "|credit balance is too low|reached your specified (workspace )?API usage limits"
)


class Reply(Struct, frozen=True):
    text: str
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cut_off: bool
    refused: bool


class _Block(Struct):
    type: str
    text: str = ""


class _Usage(Struct):
    input_tokens: _Tokens = None
    output_tokens: _Tokens = None
    prompt_tokens: _Tokens = None
    completion_tokens: _Tokens = None


class _AnthropicMessage(Struct):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


class _ChatMessage(Struct):
    content: str | list[_Block] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _ChatMessage
    finish_reason: str | None = None


class _ChatCompletion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None
    usage: _Usage | None = None


def read_reply(provider: Provider, document: Json) -> Reply:
    """Raises msgspec.ValidationError if it is not the provider's kind of document."""
    if provider == "anthropic":
        message = msgspec.convert(document, _AnthropicMessage)
        usage, stop = message.usage or _Usage(), message.stop_reason
        tokens = usage.input_tokens, usage.output_tokens
        return Reply(_text(message.content), message.model, *tokens, stop in _CUT_OFF, stop in _REFUSED)
    completion = msgspec.convert(document, _ChatCompletion)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    said, stop = choice.message, choice.finish_reason
    tokens = usage.prompt_tokens, usage.completion_tokens
    text = said.refusal or _text(said.content)
    return Reply(text, completion.model, *tokens, stop in _CUT_OFF, stop in _REFUSED or bool(said.refusal))


def first_settings(provider: Provider, max_tokens: int, temperature: float) -> dict[str, Any]:
    """OpenAI's reasoning models reject `max_tokens`, while many compatible servers know no other name."""
    return {"max_completion_tokens" if provider == "openai" else "max_tokens": max_tokens, "temperature": temperature}


def settings_after_refusal(settings: dict[str, Any], error: str) -> dict[str, Any] | None:
    """The settings without the one that the model says it does not take; None if the error is about none."""
    if not re.search("unsupported|not support|deprecated|not permitted|not allowed", error, re.IGNORECASE):
        return None
    if "max_tokens" in settings and "max_completion_tokens" in error:
        return {"max_completion_tokens" if name == "max_tokens" else name: each for name, each in settings.items()}
    if "temperature" in settings and "temperature" in error:
        return {name: each for name, each in settings.items() if name != "temperature"}
    return None


def out_of_funds(status: int, error: str) -> bool:
    return status == 402 or bool(_OUT_OF_FUNDS.search(error))


def _text(content: str | list[_Block] | None) -> str:
    if isinstance(content, list):
        return "".join(block.text for block in content if block.type == "text")
    return content or ""
