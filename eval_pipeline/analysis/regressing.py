"""Decides a `max_drop` gate so that no unknown or missing row can change the outcome."""

from dataclasses import replace

from eval_pipeline.analysis.conditions import Condition
from eval_pipeline.analysis.deciding import Decision, verdict_on
from eval_pipeline.analysis.gates import Regression
from eval_pipeline.analysis.pairing import Pairs
from eval_pipeline.records import Verdict

_IDS_IN_REASON = 3


def decide_drop(
    gate: Regression, pairs: Pairs, is_partial: bool, how_to_pin: str
) -> tuple[float | None, Decision]:
    """With the difference from the baseline. A partial run is not asked for the rows it left."""
    ours, theirs = pairs.candidate, pairs.baseline
    asked = theirs.applies & (ours.not_sampled == 0) & (ours.present | (not is_partial))
    gone = asked & ~ours.present
    repin = f"If the data was meant to change, take a new baseline: {how_to_pin}"
    paired, most = int(pairs.applies.sum()), max(int(ours.applies.sum()), int(asked.sum()))
    if not paired or paired / most < gate.min_coverage:
        why = f"only {paired:,} of {most:,} rows count in both this run and the baseline"
        return None, Decision(
            Verdict.INCONCLUSIVE, f"{why}, and `min_coverage` is {gate.min_coverage:.0%}. {repin}"
        )

    # Else a run could pass by leaving out, or skipping, the rows on which it got worse.
    doubted = replace(pairs, candidate=ours.doubting(gone | (asked & pairs.skipped)))
    low, high = (doubted.bound(side, gate.confidence) for side in (0, 1))
    allowed = (
        Condition(">=", -gate.max_drop)
        if pairs.higher_is_better
        else Condition("<=", gate.max_drop)
    )
    verdict = verdict_on(allowed, _tidy(low, pairs), _tidy(high, pairs))

    difference = _tidy(float(pairs.differences.mean()), pairs) if pairs.known.any() else None
    told = _describe(pairs, difference, int(gone.sum()))
    if gate.confidence:
        told += f", with an interval of {low:+.4g} to {high:+.4g}"
    elif verdict is Verdict.INCONCLUSIVE:
        told += f"; the unknown and missing rows could make it {low:+.4g} to {high:+.4g}"
    worse = pairs.differences < 0 if pairs.higher_is_better else pairs.differences > 0
    if verdict is not Verdict.PASS and worse.any():
        first = pairs.ids[pairs.known][worse][:_IDS_IN_REASON]
        told += f". First rows that regressed: {', '.join(first)}"
    if verdict is Verdict.INCONCLUSIVE and gone.any():
        told += f". {repin}"
    return difference, Decision(verdict, told)


def _tidy(difference: float, pairs: Pairs) -> float:
    """Gains and losses that cancel may leave a speck, which must not break `max_drop: 0`."""
    return 0.0 if abs(difference) < 1e-12 * abs(pairs.differences).max(initial=0) else difference


def _describe(pairs: Pairs, difference: float | None, gone: int) -> str:
    counts = {
        "paired": pairs.known.sum(),
        "unknown": pairs.unknown.sum(),
        "missing from this run": gone,
        "new": (pairs.candidate.present & ~pairs.baseline.present).sum(),
        "skipped in one run": pairs.skipped.sum(),
        "not sampled in one run": pairs.not_sampled.sum(),
    }
    rows = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    if difference is None:
        return f"no value ({rows})"
    before, after = (side.means(pairs.known).mean() for side in (pairs.baseline, pairs.candidate))
    return f"{difference:+.4g}, from {before:.4g} to {after:.4g} ({rows})"
