"""An HTTP endpoint as the system."""

import os
import re
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from workbench.engine.dotted import ABSENT, value_at
from workbench.engine.loading import Loader
from workbench.engine.recorder import current_case, is_artifact_kind
from workbench.engine.requests import JsonEndpoint, is_address
from workbench.engine.retries import HttpError
from workbench.engine.secrets import looks_secret, without_secrets
from workbench.engine.systems.target import Target
from workbench.project.config import Seconds
from workbench.project.yamlfile import Section
from workbench.records.cases import Case
from workbench.records.jsontext import Json, preview

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_USAGE = ("cost_usd", "input_tokens", "output_tokens")


class _Http(Struct):
    url: str
    method: Literal["POST", "GET", "PUT"] = "POST"
    version: str | None = None
    output_path: str | None = None
    timeout_s: Seconds = 30
    artifacts: dict[str, str] = {}


def http_target(system: Section, loader: Loader | None) -> Target:
    section = system.section("http")
    options = section.read(_Http, also=("headers", "usage"))
    if "version" not in system and not options.version:
        raise section.error("an HTTP system needs a version, since only that shows that the server changed. Add one.")
    for kind in options.artifacts:
        if not is_artifact_kind(kind):
            raise section.error(f'"{kind}" is not an artifact kind. Write it like retrieval/v1.', "artifacts")
    section.section("usage").allow(_USAGE)
    usage = {name: section.section("usage").get(name, str) for name in section.section("usage").values}
    variables: dict[str, str] = {}
    url, headers = _expanded(section, "url", variables), _headers(section.section("headers"), variables)
    if not is_address(url):
        raise section.error("the url is not an address. Write it like http://127.0.0.1:8000/answer.", "url")
    endpoint = JsonEndpoint(url, headers, options.timeout_s, _secrets(url, headers, variables), options.method)

    def call(case: Case) -> Json:
        try:
            body = endpoint.send(case.input)
        except HttpError as error:
            # Whatever it is called, a value from the environment may be a secret.
            error.args = (without_secrets(str(error), (each for each in variables.values() if len(each) > 3)),)
            raise
        return _output(body, options, usage)

    # Concealed only when it must be, since a concealed identity differs from one store to the next.
    private = headers or variables or urlsplit(url).query or urlsplit(url).password
    request = loader.world.conceal(ascii([url, headers])) if loader and private else url
    return Target(
        call,
        identity=[request, options.method, options.version, options.output_path, options.artifacts, usage],
        version=options.version,
        records=tuple(options.artifacts),
        timeout_s=max(120, 2 * options.timeout_s),
        reports_usage=bool(usage),
    )


def _output(body: Json, options: _Http, usage: dict[str, str]) -> Json:
    recorder = current_case()
    if usage:
        recorder.usage(**{name: found for name, path in usage.items() if (found := value_at(body, path)) is not ABSENT})
    output = value_at(body, options.output_path)
    if output is ABSENT:
        raise HttpError(f'The response has no "{options.output_path}": {preview(body)}', retryable=False)
    for kind, path in options.artifacts.items():
        if (payload := value_at(body, path)) is ABSENT:
            continue
        if kind == "citations/v1" and isinstance(payload, list):
            recorder.citations(payload)
        else:
            recorder.artifact(kind, payload)
    return output


def _expanded(section: Section, key: str, variables: dict[str, str]) -> str:
    """The text with each `${NAME}` filled in from the environment, and noted in `variables`."""

    def value(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise section.error(f"the environment variable {match[1]} is not set. Set it, and run again.", key)
        return variables.setdefault(match[1], os.environ[match[1]].strip())

    return _VARIABLE.sub(value, section.get(key, str))


def _headers(section: Section, variables: dict[str, str]) -> dict[str, str]:
    headers = {name: _expanded(section, name, variables).strip() for name in section.values}
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise section.error(f'the header "{name}" holds characters that HTTP forbids. Use one ASCII line.', name)
    return headers


def _secrets(url: str, headers: dict[str, str], variables: dict[str, str]) -> list[str]:
    """What a server may echo and we must not keep. The scheme of `Bearer TOKEN` is no secret."""
    named = [
        *variables.items(),
        *((name, value.rpartition(" ")[2]) for name, value in headers.items()),
        *parse_qsl(urlsplit(url).query),
        ("password", urlsplit(url).password or ""),
    ]
    return [value for name, value in named if looks_secret(name, value)]
