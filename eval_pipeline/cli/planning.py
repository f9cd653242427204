"""`plan`."""

import typer

from eval_pipeline.cli.conventions import JsonOption, StoreOption
from eval_pipeline.cli.running import (
    DEFAULT_SUITE,
    FreshOption,
    JudgeModelOption,
    LimitOption,
    SuiteArgument,
    load_suite,
    reserve_stdout,
)
from eval_pipeline.evaluation import plan as plan_for
from eval_pipeline.records import SetupError
from eval_pipeline.records.values import to_json
from eval_pipeline.reports import open_console, phrases

commands = typer.Typer()


@commands.command()
def plan(
    suite: SuiteArgument = DEFAULT_SUITE,
    store: StoreOption = None,
    limit: LimitOption = None,
    judge_model: JudgeModelOption = None,
    fresh: FreshOption = False,
    json: JsonOption = False,
) -> None:
    """Say what a run would call and cost, without calling anything."""
    from eval_pipeline.reports.planning import plan_as_json, print_plan

    json_output = reserve_stdout() if json else None
    loaded = load_suite(suite, store)
    try:
        planned = plan_for(loaded, judge_model=judge_model, limit=limit, fresh=fresh)
    except SetupError as error:
        raise SetupError(phrases.refusal(error)) from None
    if json_output:
        with json_output:
            json_output.write(to_json(plan_as_json(planned)) + b"\n")
    else:
        print_plan(open_console(), planned)
