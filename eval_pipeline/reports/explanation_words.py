"""An explanation in words, the same wherever it is shown."""

from typing import TYPE_CHECKING

from eval_pipeline.records.explanations import Explanation, Part
from eval_pipeline.records.values import shorten
from eval_pipeline.reports.phrases import counted, dollars, number, without_keys

if TYPE_CHECKING:
    from eval_pipeline.engine.planning.plan import Plan
    from eval_pipeline.review.explaining.study import Study


def cost(study: "Study", plan: "Plan") -> str:
    size = f"{counted(study.size, 'sample')} of {counted(len(study.parts.texts), 'part')}"
    if any(line.calls is None for line in plan.lines):
        calls = "How many model calls that takes is unknown."
    elif plan.lines:
        price = f"about {dollars(plan.cost)}" if plan.cost else dollars(plan.cost)
        count = f"{'' if plan.is_exact else 'about '}{counted(plan.calls, 'model call')}"
        calls = f"That takes {count}, and {plan.cache_hits:,} from the cache; cost {price}."
    else:
        calls = "" if plan.notes else "That takes no model calls."
    said = [f"`{study.subject.scorer.name}` is to score {size}.", calls, *plan.notes]
    return without_keys(" ".join(filter(None, said)))


def title(found: Explanation) -> str:
    value = number(found.value) if isinstance(found.value, float) else shorten(found.value, 60)
    return f"{found.metric}: {'no score' if found.value is None else value}"


def finding(found: Explanation) -> str:
    top = next((part for part in found.ranked if part.is_clear), None)
    if all(part.weight is None for part in found.parts):
        return "Too few samples got a score, so nothing is explained."
    if not found.has_moved:
        return f"The score never moved, whichever {found.by} of the {found.of} were masked."
    if not (top and top.weight):
        return "The score moved, but no part stands out from the noise."
    way = "raises" if top.weight > 0 else "lowers"
    return f"“{shorten(top.text, 100)}” {way} the score most, by {abs(top.weight):.2g}."


def fit(found: Explanation) -> str:
    used = counted(found.samples - found.left_out, "sample")
    if found.left_out:
        used += f", with {found.left_out:,} more left out"
    if not found.has_moved:
        return f"There is nothing to fit in {used}."
    if found.r_squared is None:
        return f"The fit could not be checked on {used}."
    figure = f"R² is {found.r_squared:z.2f} out of sample, on {used}"
    if found.holds:
        return f"The fit holds: {figure}."
    return (
        f"The fit is poor: {figure}. The scorer is noisy, or parts count only together, "
        "so do not rely on the weights."
    )


def weight(part: Part) -> str:
    if part.weight is None:
        return "unknown"
    if not part.weight:
        return "0"
    return f"{part.weight:+.2g}" if abs(part.weight) < 0.01 else f"{part.weight:+,.2f}"


def margin(part: Part) -> str:
    return f"± {part.margin:.2g}" if part.margin else ""


def mentions(found: Explanation, part: Part) -> str:
    steps = [f"step {step + 1}" for step in part.steps]
    return ", ".join([*steps, *(f"span {shorten(found.span_names[s], 40)}" for s in part.spans)])


def listed(found: Explanation) -> list[tuple[int, Part]]:
    """The parts that count or are mentioned, with their places, strongest first."""
    told = [(n, p) for n, p in enumerate(found.parts) if p.is_clear or p.steps or p.spans]
    return sorted(told, key=lambda each: -abs(each[1].weight or 0))
