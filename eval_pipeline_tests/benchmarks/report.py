"""One workload's figures and targets as Markdown."""

from .workloads import OURS

COLUMNS = {
    "Rows": "rows",
    "Scores": "scored",
    "Expected": "expected",
    "Process s": "process_seconds",
    "Call s": "call_seconds",
    "Busy s": "busy_seconds",
    "Rows/s": "rows_per_second",
    "Calls/s": "calls_per_second",
    "Calls/busy s": "calls_per_busy_second",
    "% of limit": "percent_of_limit",
    "Answered": "answered",
    "Throttled": "throttled",
    "Asked twice": "asked_twice",
    "Time-outs": "timeouts",
    "Calls again": "calls_again",
    "Calls, one more judge": "calls_with_new_judge",
    "Peak MB": "peak_mb",
}


def report(workload, results, scale):
    ours = [figures for figures in results if figures.entry.contender in OURS]
    peers = [figures for figures in results if figures.entry.contender not in OURS]
    parts = [f"## {workload.name}: {workload.about}", figures_table(results)]
    if ours and peers:
        parts.append(ratios_table(ours, peers))
        if any(peer.rows < ours[0].rows for peer in peers):
            parts.append("With fewer rows a peer's fixed costs weigh more, which raises the ratio.")
    if ours:
        parts.append(targets_table(workload, ours, peers))
    if ours and scale != 1:
        parts.append(f"The targets are set for the full size, and this is {scale:g} times that.")
    return "\n\n".join(parts) + "\n"


def figures_table(results):
    columns = {
        title: figure
        for title, figure in COLUMNS.items()
        if any(getattr(figures, figure) is not None for figures in results)
    }
    rows = [
        [figures.entry.label, figures.status]
        + [number(getattr(figures, figure)) for figure in columns.values()]
        for figures in results
    ]
    return table(["Contender", "Status", *columns], rows)


def ratios_table(ours, peers):
    rows = [
        [peer.entry.label + (" (fewer rows)" if peer.rows < ours[0].rows else "")]
        + [number(figures.speed_over(peer)) for figures in ours]
        for peer in peers
    ]
    return table(["Times the rows/s of", *(figures.entry.label for figures in ours)], rows)


def targets_table(workload, ours, peers):
    rows = [["all scored, with the true mean", *("met" if f.sound else "missed" for f in ours)]]
    rows += [
        [str(target), *(outcome(target, figures, ours + peers) for figures in ours)]
        for target in workload.targets
    ]
    return table(["Target", *(figures.entry.label for figures in ours)], rows)


def outcome(target, ours, everyone):
    if not ours.sound:
        return f"missed ({ours.status})"
    value = target.read(ours, everyone)
    if value is None:
        return "not measured"
    return f"{'met' if target.holds(value) else 'missed'} ({number(value)})"


def number(value):
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
