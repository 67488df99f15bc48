"""The answer to "how many cases would settle this rule?"."""

from typing import Literal, NamedTuple

type Side = Literal["above", "below", "within"]
type Obstacle = Literal["on_threshold", "missing", "unbounded", "beyond_cap"]

POWER = 0.8


class Plan(NamedTuple):
    """Total cases for a fresh run, if the system goes on as observed, its share of missing cases included."""

    even_odds: int | None
    """Settles the rule about half the time. None only with an obstacle."""
    likely: int | None
    """Settles it four times in five. None with an obstacle, or if this figure alone is beyond the cap."""
    side: Side | None
    """Where the interval would come to lie: above or below the threshold, or within the margins."""
    obstacle: Obstacle | None
    """Why there is no number: the estimate is on the threshold; missing cases alone span it (or nothing
    was observed); the range lacks the end that the bound needs; or it would take more than the cap."""
    cap: int


def cap_for(cases: float) -> int:
    """The most cases worth planning for: 100,000, or ten times the present run if that is more."""
    return max(100_000, 10 * round(cases))


def blocked(obstacle: Obstacle, cases: float, side: Side | None = None) -> Plan:
    return Plan(None, None, side, obstacle, cap_for(cases))


def capped(even_odds: int, likely: int, side: Side, cases: float) -> Plan:
    cap = cap_for(cases)
    if even_odds > cap:
        return blocked("beyond_cap", cases, side)
    return Plan(even_odds, max(even_odds, likely) if likely <= cap else None, side, None, cap)
