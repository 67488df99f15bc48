"""Where a judge's requests go, and which key may go with them."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from workbench.engine.judging.formats import Provider
from workbench.engine.requests import is_address
from workbench.engine.secrets import looks_secret
from workbench.project.yamlfile import Section
from workbench.records.hosts import LOOPBACK

_OWN_ADDRESSES = {"anthropic": "https://api.anthropic.com/v1", "openai": "https://api.openai.com/v1"}
_OWN_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
_ANTHROPIC_VERSION = "2023-06-01"


@dataclass(frozen=True)
class Access:
    url: str
    key_variable: str | None
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)


def access_for(section: Section, provider: Provider, base_url: str | None, key_variable: str | None) -> Access:
    address = _address(section, provider, base_url)
    variable = key_variable or _default_variable(section, provider, address)
    if variable and address.scheme != "https" and address.hostname not in LOOPBACK:
        raise section.error("the key would cross the network unencrypted. Use an https:// address.", "base_url")
    key = _key(section, variable) if variable else ""
    base = address.geturl().rstrip("/")
    if provider == "anthropic":
        url = f"{base.removesuffix('/messages').removesuffix('/v1')}/v1/messages"
        headers = {"x-api-key": key, "anthropic-version": _ANTHROPIC_VERSION}
    else:
        url = f"{base.removesuffix('/chat/completions')}/chat/completions"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
    # Local servers take a stand-in such as "none", and hiding that word would garble their replies.
    return Access(url, variable, headers, (key,) if looks_secret("key", key) else ())


def _address(section: Section, provider: Provider, base_url: str | None) -> SplitResult:
    text = base_url or _OWN_ADDRESSES.get(provider)
    if not text:
        raise section.error('"base_url" is missing. Add the server\'s address, such as http://localhost:8000/v1.')
    if not is_address(text.strip()):
        raise section.error('"base_url" is not an address. Write one such as https://HOST/v1.', "base_url")
    address = urlsplit(text.strip())
    if "@" in address.netloc or address.query or address.fragment:
        raise section.error(
            "the address is stored with each run, so it may hold no password and no query. "
            "Put a key in the environment, and name its variable in api_key_env.",
            "base_url",
        )
    return address


def _default_variable(section: Section, provider: Provider, address: SplitResult) -> str | None:
    """A provider's key goes unasked only to that provider, or to this machine."""
    if provider not in _OWN_KEYS:
        return None
    if address.hostname in (urlsplit(_OWN_ADDRESSES[provider]).hostname, *LOOPBACK):
        return _OWN_KEYS[provider]
    raise section.error(
        f"{_OWN_KEYS[provider]} is not sent to {address.hostname} unasked. "
        "Add api_key_env, with the name of the variable that holds the key for that server.",
        "base_url",
    )


def _key(section: Section, variable: str) -> str:
    # Neither message repeats what it was given, which may be the key itself.
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", variable) and variable not in os.environ:
        raise section.error(
            "api_key_env names no variable that is set. Give the variable's name, never the key.", "api_key_env"
        )
    key = os.environ.get(variable, "").strip()
    if not key:
        raise section.error(f"the judge needs a key, and {variable} is not set. Set it, and run again.", "api_key_env")
    if not re.fullmatch("[!-~]+", key):
        raise section.error(f"{variable} holds a space or another character that no key has. Set it again.")
    return key
