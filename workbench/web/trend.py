"""Is it getting better? One metric's interval across runs, against the threshold that each was held to."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise
from textwrap import wrap

from flask import url_for

from workbench.actions.run_list import Gated
from workbench.analysis.figures import counted
from workbench.analysis.sentences import STATE_WORDS, requirement_text, time_text
from workbench.records.digests import short_run_id
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import State
from workbench.records.runs import Run
from workbench.web import charts
from workbench.web.charts import Figure

RUNS_DRAWN = 100
_ALL_NAMED, _SOME_NAMED = 12, 5


@dataclass(frozen=True)
class Trend:
    question: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class _Point:
    x: int
    run: Run
    metric: Metric

    @property
    def state(self) -> State | None:
        return self.metric.state if isinstance(self.metric, Decision) else None

    @property
    def threshold(self) -> float | None:
        return self.metric.threshold if isinstance(self.metric, Decision) else None


def trend_metrics(runs: list[Gated]) -> list[str]:
    """The metrics that recent runs share, those with rules first."""
    recent = runs[:RUNS_DRAWN]
    seen = Counter(each.metric for run, _ in recent for each in run.metrics if each.estimate is not None)
    ruled = [each.metric for _, gate in recent if gate for each in gate.decisions]
    return [name for name in dict.fromkeys([*ruled, *seen]) if seen[name] > 1]


def trend_of(runs: list[Gated], name: str) -> Trend:
    readings = [(pair[0], metric) for pair in runs if (metric := _reading(pair, name))]
    points = [_Point(x, run, metric) for x, (run, metric) in enumerate(reversed(readings[:RUNS_DRAWN]))]
    systems = {each.run.system.name for each in points}
    which = f"The last {RUNS_DRAWN} runs" if len(readings) > RUNS_DRAWN else counted(len(points), "run")
    whose = f"of {min(systems)}" if len(systems) == 1 else f"of {len(systems)} systems"
    question = "How do they compare?" if len(systems) == len(points) > 1 else "Is it getting better?"
    return Trend(question, f"{which} {whose}, oldest first, each with its interval.", _plot(points, name))


def _plot(points: list[_Point], name: str) -> Figure:
    breaks = [after.x - 0.5 for before, after in pairwise(points) if before.run.suite.digest != after.run.suite.digest]
    # Counted back from the newest run, which always has one.
    ticks = points if len(points) <= _ALL_NAMED else points[:: -len(points) // _SOME_NAMED][::-1]
    return charts.figure(
        [*_lines(points), _thresholds(points), *_intervals(points)],
        xaxis=charts.axis(
            tickvals=[each.x for each in ticks],
            ticktext=_tick_names([each.run for each in ticks]),
            range=[-0.6, len(points) - 0.4],
            showgrid=False,
            ticks="outside",
            ticklen=3,
            tickcolor="var(--line)",
        ),
        yaxis=charts.axis(points[-1].metric.unit, nticks=6, ticklabelstandoff=4),
        shapes=[
            {
                "type": "line",
                "x0": x,
                "x1": x,
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "line": {"color": "var(--ink-soft)", "width": 1, "dash": "dot"},
            }
            for x in breaks
        ],
        annotations=[*map(_suite_note, breaks if len(breaks) <= 3 else []), *_threshold_note(points[-1])],
        margin={"l": 8, "r": 8 if points[-1].threshold is None else 68, "t": 18, "b": 8},
        uirevision=name,
    )


def _suite_note(x: float) -> Figure:
    place = {"x": x, "y": 1, "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    return place | {"text": "suite changed", "showarrow": False, "font": {"size": 11}}


def _threshold_note(newest: _Point) -> list[Figure]:
    if not isinstance(newest.metric, Decision) or newest.threshold is None:
        return []
    place = {"x": 1, "xref": "paper", "xanchor": "left", "y": newest.threshold}
    return [place | {"text": requirement_text(newest.metric), "showarrow": False, "font": {"color": "var(--ink)"}}]


def _reading(pair: Gated, name: str) -> Metric | None:
    """The numbers that the newest gate rests on, which can differ from those that the run ended with."""
    run, gate = pair
    decided = [each for each in (gate.decisions if gate else ()) if each.kind == "interval_threshold"]
    found = (each for each in (*decided, *run.metrics) if each.metric == name and each.estimate is not None)
    return next(found, None) if run.completeness == "COMPLETE" else None


def _tick_names(runs: list[Run]) -> list[str]:
    """As little as tells the runs apart: the version, the system, or the id."""
    several_systems = len({run.system.name for run in runs}) > 1
    names = [f"{run.system.name if several_systems else ''} {run.system.version or ''}".strip() for run in runs]
    # Set on two lines, more names fit before Plotly has to slant them.
    width = 14 if len(runs) > 4 else 28
    labels = ["<br>".join(map(charts.label, wrap(name[:100], width, max_lines=2, placeholder="…"))) for name in names]
    ids = [short_run_id(run.run_id) for run in runs]
    if len(set(labels)) == 1 and not several_systems:
        return ids
    return [
        text if text and labels.count(text) == 1 else f"{text}<br>{id}" for text, id in zip(labels, ids, strict=True)
    ]


def _lines(points: list[_Point]) -> list[Figure]:
    """A line joins the runs of one system for as long as its suite stays the same."""
    by_system = sorted(points, key=lambda each: each.run.system.name)
    xs: list[int | None] = []
    ys: list[float | None] = []
    for _, group in groupby(by_system, lambda each: (each.run.system.name, each.run.suite.digest)):
        stretch = list(group)
        xs += [*(each.x for each in stretch), None]
        ys += [*(each.metric.estimate for each in stretch), None]
    return [{"x": xs, "y": ys, "mode": "lines", "line": {"color": "var(--line)", "width": 1.5}, "hoverinfo": "skip"}]


def _thresholds(points: list[_Point]) -> Figure:
    xs: list[float | None] = []
    ys: list[float | None] = []
    for threshold, group in groupby(points, lambda each: each.threshold):
        stretch = list(group)
        xs += [stretch[0].x - 0.5, stretch[-1].x + 0.5, None]
        ys += [threshold, threshold, None]
    return {
        "x": xs,
        "y": ys,
        "mode": "lines",
        "line": {"color": "var(--ink)", "width": 1.25, "dash": "dash"},
        "hoverinfo": "skip",
    }


def _intervals(points: list[_Point]) -> list[Figure]:
    crowded = len(points) >= 40
    whiskers = {"width": 0, "thickness": 1} if crowded else {}
    traces = []
    for state in (*State, None):
        if not (own := [each for each in points if each.state == state]):
            continue
        colour = charts.STATE_COLOURS[state] if state else "var(--ink-soft)"
        traces.append(
            {
                "x": [each.x for each in own],
                "y": [each.metric.estimate for each in own],
                "error_y": charts.error_bars([each.metric for each in own], colour) | whiskers,
                "mode": "markers",
                "marker": {
                    "color": colour,
                    "size": 5 if crowded else 9,
                    "symbol": charts.STATE_SYMBOLS[state] if state else "square",
                },
                "hovertext": [_hover(each) for each in own],
                "hoverinfo": "text",
                "customdata": [url_for("run.show", name=each.run.run_id) for each in own],
            }
        )
    return traces


def _hover(point: _Point) -> str:
    system = charts.label(f"{point.run.system.name} {point.run.system.version or ''}")
    lines = [f"<b>{system}</b> {time_text(point.run.created_at)}", charts.hover_text(point.metric)]
    if isinstance(point.metric, Decision):
        lines.append(f"{STATE_WORDS[point.metric.state]} against {requirement_text(point.metric)}")
    return "<br>".join(lines)
