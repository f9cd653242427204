"""`drift`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import EXIT_CODES, JsonOption, StoreOption
from eval_pipeline.cli.running import DEFAULT_SUITE, SuiteArgument, load_suite, reserve_stdout
from eval_pipeline.records import SetupError, Verdict
from eval_pipeline.records.values import to_json
from eval_pipeline.reports import open_console

commands = typer.Typer()


@commands.command()
def drift(
    suite: SuiteArgument = DEFAULT_SUITE,
    store: StoreOption = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Make the present level of what drifted its norm.")
    ] = False,
    metric: Annotated[str | None, typer.Option(help="Accept only this metric's.")] = None,
    json: JsonOption = False,
) -> None:
    """Check the watched traces against the gates, and for drift.

    Exits 1 on drift or a failed gate, 2 on bad input, and 3 if anything is not known.
    """
    if metric and not accept:
        raise SetupError("--metric names the metric to accept. Add --accept.")
    json_output = reserve_stdout() if json else None
    loaded = load_suite(suite, store)
    if not loaded.watch:
        raise SetupError(f"`{loaded.name}` watches no traces. Give it a folder: `watch: inbox/`.")

    from eval_pipeline.online.drift import ALL  # These load numpy.
    from eval_pipeline.online.findings import Reading, worst
    from eval_pipeline.online.monitoring import check
    from eval_pipeline.reports.drift import print_findings

    findings = check(loaded, datetime.now(UTC), (metric or ALL) if accept else None)
    if json_output:
        json_output.write(to_json(findings) + b"\n")
        json_output.flush()
    else:
        print_findings(open_console(), findings)
    # Many apps' traces tell no cost, which would otherwise keep this from ever passing.
    states = [each.state for each in findings.drift if each.series or each.rows or each.since]
    state = worst([findings.verdict, *(states or [Reading.NOT_ENOUGH_DATA])])
    if state not in (Reading.FINE, Reading.PASS):
        is_bad = state in (Reading.DRIFT, Reading.FAIL)
        raise typer.Exit(EXIT_CODES[Verdict.FAIL if is_bad else Verdict.INCONCLUSIVE])
