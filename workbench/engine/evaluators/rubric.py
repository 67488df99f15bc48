"""A language model's verdict by a rubric."""

from typing import Annotated

from msgspec import Meta, Struct

from workbench.engine.evaluators.registry import Answer, Check, Setup, entry
from workbench.engine.judging.access import access_for
from workbench.engine.judging.client import MOST_REQUESTS, Judge
from workbench.engine.judging.formats import Provider, first_settings
from workbench.engine.judging.prompt import TEMPLATE, prompt_for
from workbench.project.config import Seconds
from workbench.project.text import read_text
from workbench.project.yamlfile import Section
from workbench.records.jsontext import Json

MAX_RUBRIC_LENGTH = 100_000


class RubricJudge(Struct, kw_only=True):
    provider: Provider
    model: Annotated[str, Meta(min_length=1)]
    rubric_text: str | None = None
    rubric_file: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.0
    max_tokens: Annotated[int, Meta(ge=1, le=10**6)] = 512
    timeout_s: Seconds = 60


@entry("rubric_judge", RubricJudge)
def rubric_judge(options: RubricJudge, setup: Setup) -> Check:
    """Passes when a model says that the output meets the rubric."""
    rubric = _rubric(options, setup.section)
    access = access_for(setup.section, options.provider, options.base_url, options.api_key_env)
    settings = first_settings(options.provider, options.max_tokens, options.temperature)
    judge = Judge(options.provider, options.model, access, settings, options.timeout_s, setup.prices.get(options.model))
    return Check(
        lambda answer: judge.verdict(prompt_for(rubric, *_shown(answer))),
        judge=True,
        model=options.model,
        settings={"provider": options.provider, "url": access.url, "model": options.model, "rubric_text": rubric}
        | settings,
        identity=TEMPLATE,
        # Each request has its own timeout, which is retried. This one ends a reply that trickles in for ever.
        timeout_s=options.timeout_s * MOST_REQUESTS,
        cache_on=_shown,
    )


def _shown(answer: Answer) -> tuple[Json, Json, Json]:
    return answer.case.input, answer.case.expected, answer.output


def _rubric(options: RubricJudge, section: Section) -> str:
    if (options.rubric_text is None) == (options.rubric_file is None):
        raise section.error("a judge needs one rubric. Give either rubric_text or rubric_file.")
    key = "rubric_file" if options.rubric_text is None else "rubric_text"
    text = read_text(section.file(key)) if options.rubric_text is None else options.rubric_text
    # A checkout with other line ends is the same judge.
    text = "\n".join(text.strip().splitlines())
    if not 0 < len(text) <= MAX_RUBRIC_LENGTH:
        raise section.error(f"a rubric has 1 to {MAX_RUBRIC_LENGTH:,} characters, and this has {len(text):,}.", key)
    return text
