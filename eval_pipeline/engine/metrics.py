"""The metrics stage: from a run's stored scores to its metrics, gates and verdict."""

from collections import Counter
from collections.abc import Collection, Sequence

from eval_pipeline.analysis import AGGREGATES, COUNTS, UNBOUNDED, Tally, by_name, decide_run
from eval_pipeline.engine.injecting import unmet_faults
from eval_pipeline.engine.work import Work
from eval_pipeline.records import GateResult, MetricSummary, Stage, State, Verdict, Where
from eval_pipeline.records.items import matches
from eval_pipeline.scorers import Scorer
from eval_pipeline.store import ScoreCount, count_scores, read_failing_rows, write_metrics

_ROWS_IN_REASON = 3


def summarise_scores(work: Work) -> tuple[list[ScoreCount], dict[str, Tally]]:
    tags = {tag for target in work.targets.values() for tag in target.gate.where}
    counts = count_scores(work.writer.journal, sorted(tags))
    scorers = {
        s.name: s
        for s in work.scorers
        if s.name in work.run.scorers or Stage.METRICS in work.run.stages
    }
    keys = [(s.name, name) for s in scorers.values() for name in _feedback_names(s, counts)]
    tallies = {}
    for (scorer_name, name), metric in metric_names(keys).items():
        scorer = scorers[scorer_name]
        tally = tallies[metric] = _tally(scorer, name, counts, {})
        gated = [
            t.aggregation for t in work.targets.values() if (t.scorer, t.name) == (scorer, name)
        ]
        wanted = [each for each in (*by_name(scorer.aggregations), *gated) if each not in COUNTS]
        values = {each: _value(work, scorer, tally, each) for each in dict.fromkeys(wanted)}
        aggregates = {each: value for each, value in values.items() if value is not None}
        work.run.summaries.append(
            MetricSummary(
                metric,
                scorer.name,
                scorer.stage,
                dict(+tally.counts),
                tally.failing,
                aggregates,
            )
        )
    return counts, tallies


def decide(work: Work, counts: Sequence[ScoreCount], tallies: dict[str, Tally]) -> None:
    run = work.run
    for check, (gate, scorer, name, aggregation) in work.targets.items():
        tally = _tally(scorer, name, counts, gate.where)
        value = _value(work, scorer, tally, aggregation)
        verdict, reason = gate.decide(tally, aggregation, value)
        if verdict is not Verdict.PASS and (rows := _first_rows(work, [scorer.name], gate.where)):
            reason += f". First rows at fault: {rows}"
        run.gates.append(GateResult(check, str(gate), verdict, value, reason))
    # A scorer that is there only as a composite's member has its say through the composite.
    listed = [scorer.name for scorer in work.suite.scorers]
    deciding = {s.name: tallies[s.name] for s in run.summaries if s.scorer in listed}
    run.verdict, run.reason = decide_run(run.gates, deciding, run.app_failure_count)
    if not run.gates and (rows := _first_rows(work, [*listed, "app"], {})):
        run.reason += f"\nFirst rows at fault: {rows}."
    if unmet := unmet_faults(work.suite, work.writer.journal):
        run.verdict = Verdict.INCONCLUSIVE if run.verdict is Verdict.PASS else run.verdict
        run.reason = "\n".join([*unmet, run.reason])
    if run.partial:
        run.reason += f"\nThis run is partial: it covers only the first {run.item_count:,} rows."

    metrics: dict[str, float] = {}
    for summary in run.summaries:
        counted = {name: summary.counts.get(state, 0) for name, state in COUNTS.items()}
        metrics |= {f"{summary.name}/{n}": v for n, v in (summary.aggregates | counted).items()}
    write_metrics(work.writer, metrics)


def metric_names(keys: Collection[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """By scorer and Feedback name. Where two scorers use one name, each is told apart."""
    users = Counter(name for _, name in keys)
    return {
        (scorer, name): name if users[name] == 1 or name == scorer else f"{scorer}/{name}"
        for scorer, name in keys
    }


def _is_about_whole_row(count: ScoreCount) -> bool:
    return len(count.names) == 1 and _stands_in_for("", count)


def _stands_in_for(name: str, count: ScoreCount) -> bool:
    """An error or a skip under the scorer's own name holds for each metric that the row lacks."""
    return (
        count.name == count.scorer and count.state is not State.SCORED and name not in count.names
    )


def _feedback_names(scorer: Scorer, counts: Sequence[ScoreCount]) -> list[str]:
    seen = (c.name for c in counts if c.scorer == scorer.name and not _is_about_whole_row(c))
    return list(dict.fromkeys([*scorer.declared, *seen])) or [scorer.name]


def _tally(scorer: Scorer, name: str, counts: Sequence[ScoreCount], where: Where) -> Tally:
    of_scorer = [count for count in counts if count.scorer == scorer.name]
    numeric = [count for count in of_scorer if count.name == name and count.scores]
    binary = all(count.binary for count in numeric) if numeric else False
    part = scorer.part(name)
    scale = part.bounds or ((0, 1) if binary else UNBOUNDED)

    tally, rows = Tally(scale, part.higher_is_better), 0.0
    for count in of_scorer:
        if count.tags is None or matches(count.tags, where):
            rows += count.rows / len(count.names)
            if count.name == name or _stands_in_for(name, count):
                tally.add(count.state, count.scores, count.passed, count.rows)
                tally.out_of_scope += 0 if count.in_scope else count.rows
    # On the rest, the scorer gave only Feedback of other names.
    tally.counts[State.SKIPPED] += round(rows) - tally.counts.total()
    return tally


def _value(work: Work, scorer: Scorer, tally: Tally, aggregation: str) -> float | None:
    if aggregation in COUNTS:
        return tally.counts[COUNTS[aggregation]]
    try:
        return tally.aggregate((AGGREGATES | by_name(scorer.aggregations))[aggregation])
    except Exception as error:
        work.run.note(
            f"`{scorer.name}/{aggregation}` has no value. {type(error).__name__}: {error}"
        )
        return None


def _first_rows(work: Work, scorers: list[str] | None, where: Where) -> str:
    rows = read_failing_rows(work.writer.journal, _ROWS_IN_REASON, scorers, where)
    return "; ".join(
        dict.fromkeys(
            f"{row.item_id} ({row.origin})" for row in rows if row.state is not State.NOT_RUN
        )
    )
