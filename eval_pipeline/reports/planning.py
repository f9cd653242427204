"""A plan, as a terminal and JSON show it."""

from dataclasses import asdict
from typing import Any

from rich.console import Console

from eval_pipeline.engine.planning.ledger import APP
from eval_pipeline.engine.planning.plan import Plan
from eval_pipeline.reports.console import plain, print_prose, print_table
from eval_pipeline.reports.phrases import counted, dollars, without_keys

_COLUMNS = ("caller", "model", "calls", "cache hits", "tokens in", "tokens out", "cost", "count is")
_TOTALS = ("calls", "cache_hits", "input_tokens", "output_tokens", "cost", "known_cost", "is_exact")


def plan_as_json(plan: Plan) -> dict[str, Any]:
    return {name: getattr(plan, name) for name in _TOTALS} | asdict(plan)


def print_plan(console: Console, plan: Plan) -> None:
    size = f"{counted(plan.rows, 'row')} in {counted(plan.clusters, 'cluster')}"
    console.print(plain(f"Plan for {plan.suite}: {size}. Nothing was called.", "bold"))
    rows = [
        (
            _caller(plan, line.suite, line.caller),
            line.model or "unknown",
            *map(_count, (line.calls, line.cache_hits, line.input_tokens, line.output_tokens)),
            dollars(line.cost),
            line.basis,
        )
        for line in plan.lines
    ]
    if rows:
        console.print()
        print_table(console, _COLUMNS, rows)
        console.print()
    for sentence in _sentences(plan):
        print_prose(console, without_keys(sentence))


def _sentences(plan: Plan) -> list[str]:
    at_most = "at most " if plan.is_upper_bound else ""
    said = [f"App: {at_most}{counted(plan.app_calls, 'call')}."] if plan.app_calls else []
    said.append(f"Models: {_models(plan)}.")
    if plan.is_upper_bound:
        said.append("That is for every row. `stop_early` may take far fewer.")
    if plan.based_on:
        said.append(f"Estimates are from run {', '.join(plan.based_on)}.")
    elif any(line.basis != "exact" for line in plan.lines):
        said.append("There is no run to estimate from. A short one would do: run --limit 20.")
    if more := plan.if_answers_differ.calls:
        said.append(
            f"If the app words its answers differently, add up to {counted(more, 'call')}, "
            f"at a cost of {dollars(plan.if_answers_differ.cost)}."
        )
    if plan.max_cost is not None and plan.known_cost > plan.max_cost:
        said.append(f"That is over `max_cost`, {dollars(plan.max_cost)}: the run would stop short.")
    if plan.detectable_change is None or plan.detectable_change >= 1:
        said.append("There are too few clusters for a comparison to show a change.")
    else:
        points = f"{plan.detectable_change * 100:.2g} points"
        said.append(f"A comparison could show a change in a pass rate of about {points} or more.")
    return said + plan.notes


def _models(plan: Plan) -> str:
    if not plan.lines:
        return "no calls"
    about = "at most " if plan.is_upper_bound else "" if plan.is_exact else "about "
    if any(line.calls is None for line in plan.lines):
        about = "beside those that are unknown, about "
    cost = f"about {dollars(plan.cost)}" if plan.cost else dollars(plan.cost)
    if plan.cost is None and plan.known_cost:
        cost += f" (the known part is about {dollars(plan.known_cost)})"
    return (
        f"{about}{counted(plan.calls, 'call')}, and {plan.cache_hits:,} from the cache; "
        f"about {plan.input_tokens:,} tokens in, {plan.output_tokens:,} out; cost {cost}"
    )


def _caller(plan: Plan, suite: str, caller: str | None) -> str:
    name, variant = "the app" if caller is APP else caller, suite[len(plan.suite) + 1 :]
    return f"{variant}: {name}" if variant else f"{name}"


def _count(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"
