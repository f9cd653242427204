import os
import subprocess
import sys

import dagster as dg
import pytest

from eval_pipeline import Suite
from eval_pipeline.orchestration import build_code_location, build_definitions
from eval_pipeline_tests.cases import answered, exact
from eval_pipeline_tests.orchestration.events import checks, failure, materialized
from eval_pipeline_tests.projects import CHECKOUT, FAILING, INCONCLUSIVE, Project, files_holding


def check_specs(definitions):
    return {spec.name: spec for assets in definitions.assets for spec in assets.check_specs}


def run_everything(definitions, **options):
    job = definitions.resolve_implicit_global_asset_job_def()
    return job.execute_in_process(raise_on_error=False, **options)


def python(code, *arguments, **options):
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_suite_has_five_assets_in_the_order_of_its_stages():
    specs = build_definitions(Project().path).resolve_all_asset_specs()

    assert {
        spec.key.to_user_string(): {dep.asset_key.to_user_string() for dep in spec.deps}
        for spec in specs
    } == {
        "bot/dataset": set(),
        "bot/traces": {"bot/dataset"},
        "bot/item_scores": {"bot/traces"},
        "bot/session_scores": {"bot/traces"},
        "bot/metrics": {"bot/item_scores", "bot/session_scores"},
    }


def test_each_gate_has_a_check_and_only_the_verdict_blocks():
    gates = ["exact/mean >= 0.75", {"rule": "exact/mean >= 1", "where": {"topic": "billing"}}]
    specs = check_specs(build_definitions(Project(gates=gates).path))

    assert {name: spec.blocking for name, spec in specs.items()} == {
        "exact_mean": False,
        "exact_mean_where_topic_billing": False,
        "verdict": True,
    }
    assert {spec.asset_key for spec in specs.values()} == {dg.AssetKey(["bot", "metrics"])}


def test_check_keeps_its_name_when_its_threshold_changes():
    project = Project()
    before = check_specs(build_definitions(project.path))
    project.change(gates=["exact/mean > 0.9"])

    assert check_specs(build_definitions(project.path)).keys() == before.keys()


@pytest.mark.parametrize(
    ("settings", "ships"),
    [({}, True), (FAILING, False), (INCONCLUSIVE, False)],
    ids=["pass", "fail", "inconclusive"],
)
def test_only_a_pass_lets_a_users_downstream_asset_run(settings, ships):
    @dg.asset(deps=[dg.AssetKey(["bot", "metrics"])])
    def deployment(): ...

    own = dg.Definitions([deployment], executor=dg.multiprocess_executor)
    run = run_everything(dg.Definitions.merge(own, build_definitions(Project(**settings).path)))

    assert ("deployment" in materialized(run)) is ships
    assert "metrics" in materialized(run)
    assert set(checks(run).values()) == {ships}
    assert run.success is ships


def test_verdict_covers_gates_that_changed_after_the_definitions_were_loaded():
    project = Project(wrong=[0])
    definitions = build_definitions(project.path)
    project.change(gates=["exact/min >= 1"])

    assert checks(run_everything(definitions)) == {"verdict": False}


def test_run_uses_the_app_as_it_is_on_disk_now():
    project = Project()
    definitions = build_definitions(project.path)
    assert run_everything(definitions).success
    project.write("app.py", "def answer(question): return 'no idea'")

    assert checks(run_everything(definitions))["verdict"] is False


def test_suite_made_in_python_has_assets_too():
    suite = Suite(name="made", data=answered(3), scorers=[exact], gates=["exact/mean >= 1"])

    assert checks(run_everything(build_definitions(suite))) == {"exact_mean": True, "verdict": True}


def test_names_that_dagster_would_refuse_still_run():
    names = ["my suite (v2)", "class", "2027", "billing-bot", "评估"]
    suites = [Suite(name=name, data=answered(1), scorers=[exact]) for name in names]
    definitions = build_definitions(*suites)
    dg.Definitions.validate_loadable(definitions)
    run = run_everything(definitions)

    assert run.success
    assert len(run.get_asset_materialization_events()) == 5 * len(names)


def test_two_suites_each_get_their_own_app():
    good, bad = Project("good"), Project("bad", wrong=[0, 1, 2])
    run_everything(build_definitions(good.path, bad.path))

    assert [project.calls("app") for project in (good, bad)] == [4, 4]
    assert [project.runs()[0].verdict for project in (good, bad)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("file", "text", "told"),
    [
        ("suite.yaml", "data: [cases.jsonl", "not valid YAML"),
        ("suite.yaml", "data: cases.jsonl\nscorrers: []", "Did you mean `scorers`?"),
        ("suite.yaml", "data: cases.jsonl\ngates: [exact is high]", "Gate 'exact is high'"),
        ("app.py", "import no_such_module", "No module named 'no_such_module'"),
        ("suite.yaml", "name: good\ndata: cases.jsonl", "Another suite is named `good`"),
    ],
    ids=["bad YAML", "unknown key", "bad gate", "import error", "duplicate name"],
)
def test_broken_suite_says_why_and_leaves_the_others_working(file, text, told):
    good, broken = Project("good"), Project("broken")
    broken.write(file, text)
    definitions = build_definitions(good.path, broken.path)
    dg.Definitions.validate_loadable(definitions)
    run = run_everything(definitions)

    assert told in failure(run)
    assert [each.verdict for each in good.runs()] == ["pass"]
    assert broken.runs() == []


def test_assets_of_a_suite_that_is_missing_describe_the_fault():
    specs = build_definitions("gone/suite.yaml").resolve_all_asset_specs()

    assert len(specs) == 5
    assert all("does not load" in s.description and "suite.yaml" in s.description for s in specs)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("suite.yaml", "judge_model: {api_key: KEY: x}"),
        ("app.py", "import os\nraise ValueError(os.environ['OPENAI_API_KEY'])"),
    ],
    ids=["in a line of bad YAML", "in an import error"],
)
def test_key_behind_a_refusal_does_not_reach_dagsters_log(file, text, tmp_path, materialize):
    project, key, home = Project(), os.environ["OPENAI_API_KEY"], tmp_path / "home"
    project.write(file, text.replace(" KEY", f" {key}"))
    home.mkdir()
    with dg.DagsterInstance.local_temp(str(home)) as instance:
        run = materialize(project, instance=instance)

    assert "Nothing was run." in failure(run)
    assert files_holding(key, home) == []


def test_code_location_runs_its_steps_in_process():
    definitions = build_code_location([Project().path])

    assert {job.executor_def.name for job in definitions.resolve_all_job_defs()} == {"in_process"}


def test_workspace_loads_the_examples_without_litellm_or_their_code(tmp_path):
    load = """
import sys, dagster as dg
from ruamel.yaml import YAML
(location,) = YAML().load(open("workspace.yaml"))["load_from"]
defs = __import__(location["python_module"]["module_name"], fromlist=["defs"]).defs
dg.Definitions.validate_loadable(defs)
print(*sorted(job.name for job in defs.jobs), *{"litellm", "app", "checks"} & set(sys.modules))
"""
    examples = ("agent", "conversation", "rag", "support_bot")
    jobs = [f"{name}{kind}_evaluation" for name in examples for kind in ("", "_judged")]
    assert python(load, cwd=CHECKOUT) == jobs


@pytest.mark.slow
def test_dagster_itself_accepts_the_workspace(tmp_path):
    validate = [sys.executable, "-m", "dagster", "definitions", "validate"]
    environment = os.environ | {"DAGSTER_HOME": str(tmp_path)}
    done = subprocess.run(validate, cwd=CHECKOUT, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Validation successful for code location eval_pipeline" in done.stdout + done.stderr


def test_evaluate_does_not_import_dagster():
    run = """
import sys
from eval_pipeline import Suite, evaluate
print(evaluate(Suite.load(sys.argv[1])).verdict, "dagster" in sys.modules)
"""
    assert python(run, Project().path) == ["pass", "False"]
