"""The verdict on a whole run."""

from collections.abc import Iterable, Mapping, Sequence

from eval_pipeline.analysis.counts import describe_counts
from eval_pipeline.analysis.deciding import Decision
from eval_pipeline.analysis.tally import Tally
from eval_pipeline.records import GateResult, State, Verdict

_WORDS = {
    Verdict.PASS: "holds",
    Verdict.FAIL: "is broken",
    Verdict.INCONCLUSIVE: "is undecided",
}


def decide_run(
    gates: Sequence[GateResult], tallies: Mapping[str, Tally], app_failures: int
) -> Decision:
    """With gates, the gates alone decide. With none, every row must pass every scorer."""
    if gates:
        return _worst(
            Decision(g.verdict, f"{g.rule} {_WORDS[g.verdict]}: {g.reason}") for g in gates
        )
    crashes = [Decision(Verdict.FAIL, f"The app failed on {app_failures:,} of the rows")]
    scores = [_without_gate(name, tally) for name, tally in tallies.items()]
    scores = scores or [Decision(Verdict.INCONCLUSIVE, "There was no scorer")]
    return _worst(crashes + scores if app_failures else scores)


def _without_gate(name: str, tally: Tally) -> Decision:
    counts = describe_counts(tally.counts)
    if failing := tally.failing + tally.counts[State.APP_FAILED]:
        return Decision(Verdict.FAIL, f"{name}: {failing:,} did not pass ({counts})")
    if tally.applicable > tally.counts[State.SCORED]:
        return Decision(Verdict.INCONCLUSIVE, f"{name}: some rows are unknown ({counts})")
    if not tally.applicable:
        return Decision(Verdict.INCONCLUSIVE, f"{name}: nothing was scored ({counts})")
    if tally.unruled:
        return Decision(
            Verdict.INCONCLUSIVE,
            f"{name}: no rule says which of its values pass; add a gate or `pass_if` ({counts})",
        )
    return Decision(Verdict.PASS, f"{name}: every row passed ({counts})")


def _worst(decisions: Iterable[Decision]) -> Decision:
    order = [Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS]
    ranked = sorted(decisions, key=lambda decision: order.index(decision.verdict))
    verdict = ranked[0].verdict
    told = [d for d in ranked if verdict is Verdict.PASS or d.verdict is not Verdict.PASS]
    return Decision(verdict, "\n".join(f"{decision.reason}." for decision in told))
