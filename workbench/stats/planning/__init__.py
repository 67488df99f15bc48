"""How many cases would settle a rule that is still undecided."""

from workbench.stats.planning.counts import plan_quantile, plan_rate
from workbench.stats.planning.means import plan_equivalence, plan_mean
from workbench.stats.planning.plans import Plan

__all__ = ["Plan", "plan_equivalence", "plan_mean", "plan_quantile", "plan_rate"]
