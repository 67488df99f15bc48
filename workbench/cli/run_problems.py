"""What went wrong in a run, counted by its message."""

from collections import Counter
from collections.abc import Sequence

from workbench.records.cases import Observation
from workbench.records.jsontext import Json, preview

_SHOWN = 3


class Problems:
    def __init__(self) -> None:
        self.system_errors = 0
        self._counts: Counter[str] = Counter()

    def add(self, observations: Sequence[Observation]) -> None:
        for each in observations:
            if each.error:
                self.system_errors += 1
                self._counts[
                    f"The system: {each.error.type}: {preview(each.error.message)}{_place(each.error.detail)}"
                ] += 1
            for criterion, measurement in each.measurements.items():
                if measurement.status == "ERROR":
                    self._counts[f"{criterion}: {preview(measurement.rationale)}{_place(measurement.detail)}"] += 1

    def commonest(self) -> list[str]:
        return [f"{count:,} × {' '.join(text.split())}" for text, count in self._counts.most_common(_SHOWN)]


def _place(detail: Json) -> str:
    """The last line of the user's own that the error passed."""
    frames = detail.get("traceback") if isinstance(detail, dict) else None
    return f" (at {frames[-1]})" if frames else ""
