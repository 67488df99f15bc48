"""Pages that stand alone in one file: they fetch nothing, and link nowhere into a workbench."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from workbench import __version__
from workbench.analysis.methods import METHODS
from workbench.analysis.selection.wording import goal_text, outcome_word, role_word
from workbench.records.selection import Selection
from workbench.web.selection_view import selection_view
from workbench.web.templating import configure

if TYPE_CHECKING:
    from workbench.actions.reporting import Report

_STATIC = files("workbench.static")


def report_page(report: Report) -> str:
    plotly = next(
        each for each in (_STATIC / "vendor").iterdir() if each.name.endswith(".js") and "plotly" in each.name
    )
    scripts = [each.read_text(encoding="utf-8") for each in (plotly, _STATIC / "charts.js")]
    if report.selection:
        return _render("selection_report", scripts, report=report, view=selection_view(report.selection))
    return _render("run_report", scripts if report.runs[0].header.gate else [], report=report)


def evidence_page(selection: Selection, *, recomputed: bool = False) -> str:
    """`recomputed` says that a workspace made the selection again before keeping it."""
    words = {"outcome": outcome_word(selection), "goal": goal_text(selection.objective, selection.unit)}
    reported = sorted(
        {one.metric for each in selection.candidates for one in each.decisions if one.method not in METHODS}
    )
    return _render(
        "page", [], selection=selection, recomputed=recomputed, reported=reported, role_word=role_word, **words
    )


def no_evidence_page() -> str:
    return _render("withdrawn", [])


def _render(name: str, scripts: list[str], **context: object) -> str:
    hashes = [f"'sha256-{base64.b64encode(hashlib.sha256(each.encode()).digest()).decode()}'" for each in scripts]
    # Plotly sets inline styles, and saves a picture through a blob.
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'"
    return (
        _environment()
        .get_template(f"evidence/{name}.html")
        .render(
            policy=f"{policy}; script-src {' '.join(hashes)}" if hashes else policy,
            styles=Markup((_STATIC / "app.css").read_text(encoding="utf-8")),
            scripts=map(Markup, scripts),
            version=__version__,
            **context,
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(loader=FileSystemLoader(str(files("workbench.templates"))), autoescape=True)
    configure(environment)
    return environment
