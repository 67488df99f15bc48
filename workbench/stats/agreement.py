"""Agreement between a judge and people, beyond chance."""


def cohens_kappa(both_pass: int, both_fail: int, judge_only: int, human_only: int) -> float | None:
    """Cohen's (1960) kappa for two binary raters: a description of these labels, with no interval.

    `judge_only` counts cases that the judge passed and the person failed. None if there are no labels,
    or if both raters always gave the same one answer, since chance then explains all the agreement.
    """
    judge_passes, judge_fails = both_pass + judge_only, both_fail + human_only
    human_passes, human_fails = both_pass + human_only, both_fail + judge_only
    chance_disagreement = judge_passes * human_fails + judge_fails * human_passes
    if chance_disagreement == 0:
        return None
    return 2 * (both_pass * both_fail - judge_only * human_only) / chance_disagreement
