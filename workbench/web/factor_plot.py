"""Which factors are both large and bad? Each point has its row's number, and opens its cases."""

import math

from workbench.analysis.factors import wording
from workbench.analysis.figures import counted, estimate_text
from workbench.records.diagnosis import Diagnosis, Factor
from workbench.web import charts
from workbench.web.bars import Axis, axis_of
from workbench.web.links import cases_url
from workbench.web.point_labels import place_labels


def factor_plot(diagnosis: Diagnosis) -> charts.Figure:
    factors, overall = diagnosis.factors, diagnosis.overall
    kinds = ([each for each in factors if each.marked == marked] for marked in (False, True))
    sizes = [each.inside.n_observed for each in factors]
    across = Axis(math.log10(min(sizes) / 1.6), math.log10(max(sizes) * 1.6))
    zoom = axis_of([each.inside for each in factors], including=[overall.estimate])
    # Room above the highest point for its number.
    up = Axis(zoom.low, zoom.high + (zoom.high - zoom.low) * 0.06)
    ticks = [size for power in range(8) for step in (1, 2, 5) if (size := step * 10**power) <= 4 * max(sizes)]
    measure = "Mean score" if diagnosis.failures is None else "Failure rate"
    level = {"xref": "paper", "x0": 0, "x1": 1, "y0": overall.estimate, "y1": overall.estimate}
    note = {"xref": "paper", "x": 0, "xanchor": "left", "y": overall.estimate, "yanchor": "top", "showarrow": False}
    return charts.figure(
        [_points(diagnosis, kind) for kind in kinds if kind],
        xaxis=charts.axis(
            type="log",
            title={"text": "Measured cases"},
            range=[across.low, across.high],
            tickvals=ticks,
            ticktext=[f"{size:,}" for size in ticks],
        ),
        yaxis=charts.axis(overall.unit, title={"text": measure, "standoff": 10}, range=[up.low, up.high]),
        shapes=[{"type": "line", "line": {"color": "var(--ink-soft)", "width": 1, "dash": "dash"}, **level}],
        annotations=[
            {"text": f"All {counted(overall.n_observed, 'case')}: {estimate_text(overall)}", **note},
            *_numbers(factors, across, up),
        ],
        uirevision=diagnosis.id,
    )


def _points(diagnosis: Diagnosis, factors: list[Factor]) -> charts.Figure:
    colour, symbol = ("var(--ink)", "circle") if factors[0].marked else ("var(--ink-soft)", "circle-open")
    outcome = None if diagnosis.failures is None else "failed"
    return {
        "x": [each.inside.n_observed for each in factors],
        "y": [each.inside.estimate for each in factors],
        "error_y": charts.error_bars([each.inside for each in factors], "rgba(135, 145, 157, 0.55)"),
        "mode": "markers",
        "marker": {"color": colour, "symbol": symbol, "size": 9},
        "hoverinfo": "text",
        "hovertext": [
            f"{charts.label(wording.conditions_text(each.conditions))}<br>{charts.hover_text(each.inside)}"
            for each in factors
        ],
        "customdata": [
            cases_url(
                diagnosis.run_id, diagnosis.within + each.conditions, criterion=diagnosis.criterion, outcome=outcome
            )
            for each in factors
        ],
    }


def _numbers(factors: tuple[Factor, ...], across: Axis, up: Axis) -> list[charts.Figure]:
    # On a logarithmic axis, Plotly places a note by its logarithm.
    points = [(math.log10(each.inside.n_observed), each.inside.estimate or 0) for each in factors]
    shifts = place_labels([(across.percent(x), up.percent(y)) for x, y in points], [2] * len(points), [])
    return [
        {"x": x, "y": y, "text": str(rank), "xanchor": "left" if shift[0] > 0 else "right", "showarrow": False}
        | {"xshift": shift[0] / 2, "yshift": shift[1] * 0.8}
        for rank, ((x, y), shift) in enumerate(zip(points, shifts, strict=True), 1)
        if shift
    ]
