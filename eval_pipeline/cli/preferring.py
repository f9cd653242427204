"""`pairwise` and `judges`."""

from pathlib import Path
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import JsonOption, StoreOption, existing_store, print_json
from eval_pipeline.engine import Result, Suite
from eval_pipeline.records import SetupError, Usage
from eval_pipeline.records.problems import suggest
from eval_pipeline.reports import open_console, phrases, plain, showing_progress
from eval_pipeline.scorers import load_scorer
from eval_pipeline.scorers.composite import with_members

commands = typer.Typer()

SuiteOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A suite file, for its store and how its model is reached."),
]
CapOption = Annotated[float | None, typer.Option(min=0, help="A cap, in US dollars.")]
FreshOption = Annotated[bool, typer.Option("--fresh", help="Ignore earlier runs' cached replies.")]


@commands.command()
def pairwise(
    candidate: Annotated[str, typer.Argument(help="A run's id, a part of it, or `latest`.")],
    baseline: Annotated[str, typer.Argument(help="The run to hold it against.")],
    criterion: Annotated[str | None, typer.Option(help="What makes an answer better.")] = None,
    judge_model: Annotated[str | None, typer.Option(help="The model that chooses.")] = None,
    suite: SuiteOption = None,
    max_cost: CapOption = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the last one.")] = False,
    fresh: FreshOption = False,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Have a judge choose between two runs' answers, in both orders."""
    from eval_pipeline.review import preferring

    settings = _settings(suite, store).changed(judge_model=judge_model, max_cost=max_cost)
    with showing_progress(open_console(stderr=True)) as on_progress:
        found = preferring.pairwise(
            candidate,
            baseline,
            criterion,
            judge_model=settings.judge_model,
            store=existing_store(settings.store).path,
            max_cost=settings.max_cost,
            resume=resume,
            fresh=fresh,
            progress=on_progress,
        )
    _print(found, found.run_id, found.usage, json)


@commands.command()
def judges(
    scorer: Annotated[str, typer.Argument(help="The name of a judge, in the run or the suite.")],
    models: Annotated[list[str], typer.Argument(help="The models to try it with.")],
    run: Annotated[str, typer.Option(help="The run whose outputs are judged.")] = "latest",
    labels: Annotated[
        str | None, typer.Option(help="People's labels, as `agreement` takes them.")
    ] = None,
    suite: SuiteOption = None,
    max_cost: CapOption = None,
    fresh: FreshOption = False,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Compare models as one judge: agreement, valid replies, latency and cost."""
    from eval_pipeline.review.judge_table import compare_judges

    settings = _settings(suite, store).changed(max_cost=max_cost)
    result = Result.load(run, existing_store(settings.store).path)
    in_suite = {each.name: each for each in with_members(settings.scorers)}
    if scorer not in (known := [*in_suite, *result.run.scorers]):
        raise SetupError(f"Run {result.run_id} has no scorer `{scorer}`. {suggest(scorer, known)}")
    judge = in_suite.get(scorer) or load_scorer(result.run.scorers[scorer])
    usual = getattr(judge, "model", None) or settings.judge_model
    with showing_progress(open_console(stderr=True)) as on_progress:
        table = compare_judges(
            judge,
            result,
            [usual.replaced_by(name) if usual else name for name in models],
            labels=labels,
            max_cost=settings.max_cost,
            fresh=fresh,
            progress=on_progress,
        )
    _print(table, table.run_id, table.usage, json)


def _print(found: object, run_id: str, usage: Usage, json: bool) -> None:
    if json:
        print_json(found)
        return
    console = open_console()
    console.print(plain(str(found)), soft_wrap=True)
    console.print(plain(f"Run {run_id}: {phrases.model_usage(usage)}.", "dim"), soft_wrap=True)


def _settings(suite: Path | None, store: Path | None) -> Suite:
    return (Suite.load(suite) if suite else Suite(data=[])).changed(store=store)
