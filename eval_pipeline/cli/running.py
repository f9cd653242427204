"""`run`."""

import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

from eval_pipeline.cli.ci_files import JunitOption, MarkdownOption, writing_for_ci
from eval_pipeline.cli.conventions import EXIT_CODES, JsonOption, StoreOption, as_json, nearby
from eval_pipeline.engine import Options, Result, Suite
from eval_pipeline.online.samplers import Chosen
from eval_pipeline.records import SetupError
from eval_pipeline.records.values import to_json
from eval_pipeline.reports import open_console, phrases, plain, showing_progress
from eval_pipeline.reports.variants import changes_as_json, print_result
from eval_pipeline.review.variants import Variants
from eval_pipeline.store import Store

DEFAULT_SUITE = Path("suite.yaml")

SuiteArgument = Annotated[Path, typer.Argument(help="A suite file, or its folder.")]
LimitOption = Annotated[int | None, typer.Option(min=1, help="Take only the first rows.")]
JudgeModelOption = Annotated[str | None, typer.Option(help="In place of the suite's.")]
FreshOption = Annotated[bool, typer.Option("--fresh", help="Ignore earlier runs' cached replies.")]

commands = typer.Typer()


@commands.command()
def run(
    suite: SuiteArgument = DEFAULT_SUITE,
    store: StoreOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the latest unfinished run.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Resume, and call the app again where it failed.")
    ] = False,
    rescore: Annotated[
        bool,
        typer.Option("--rescore", help="Score the latest traces again. The app is not called."),
    ] = False,
    run_id: Annotated[
        str | None, typer.Option("--from", metavar="RUN", help="The run to resume or rescore.")
    ] = None,
    limit: LimitOption = None,
    judge_model: JudgeModelOption = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="A cap, in US dollars.")] = None,
    fresh: FreshOption = False,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    json: JsonOption = False,
) -> None:
    """Evaluate a suite.

    Exits 0 on pass, 1 on fail, 2 on bad input and 3 on inconclusive.
    """
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    json_output = reserve_stdout() if json else None
    with writing_for_ci(suite, junit, markdown) as write:
        if run_id and not (resume or retry_failed or rescore):
            raise SetupError("--from names a run to resume or rescore. Add --resume or --rescore.")
        loaded = load_suite(suite, store)
        loaded.check_has_data()

        from eval_pipeline.orchestration import EvaluationConfig, materialize  # It loads slowly.

        config = EvaluationConfig(
            limit=limit,
            judge_model=judge_model,
            max_cost=max_cost,
            resume=resume,
            retry_failed=retry_failed,
            fresh=fresh,
            run_id=run_id,
        )
        with showing_progress(open_console(stderr=True)) as on_progress:
            result = materialize(loaded, Options.stages_for(rescore), config, on_progress)
        write(result)
    console = open_console()
    print_result(console, result)
    if result.failing_rows(1):
        console.print(plain(f"See the failing rows: {_show(result)}", "dim"), soft_wrap=True)
    if json_output:
        with json_output:
            json_output.write(to_json(as_json(result) | _of_variants(result)) + b"\n")
    raise typer.Exit(EXIT_CODES[result.verdict])


def load_suite(suite: Path, store: Path | None) -> Suite:
    if not suite.exists():
        raise SetupError(f"There is no {suite}. Name a suite file, or make one: eval-pipeline init")
    try:
        return read_suite(suite, store)
    except SetupError as error:
        raise SetupError(phrases.refusal(error)) from None


def read_suite(suite: Path, store: Path | None) -> Suite:
    loaded = Suite.load(suite).changed(store=store)
    Chosen(loaded.policies.sampler)  # Otherwise only the first watched batch would tell.
    return loaded


def reserve_stdout() -> BinaryIO:
    """Sends all other output to stderr for good: an app may print from C, or as it exits."""
    sys.stdout.flush()
    reserved = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return reserved


def _of_variants(result: Result) -> dict[str, Any]:
    if not isinstance(result, Variants):
        return {}
    variants = {
        name: as_json(each) | {"changes": changes_as_json(result, name)}
        for name, each in result.variants.items()
    }
    return {"variant": result.worst, "reference": result.reference, "variants": variants}


def _show(result: Result) -> str:
    command, store = ["eval-pipeline", "show", result.run_id], result.store.path
    return shlex.join(command if store == Store().path else [*command, "--store", nearby(store)])
