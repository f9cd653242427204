from eval_pipeline import Suite
from eval_pipeline_tests.fake_provider import Reply, first_allowed
from eval_pipeline_tests.projects import CHECKOUT

EXAMPLE = CHECKOUT / "data/conversation"


def test_scripted_example_passes_with_no_model(evaluate):
    result = evaluate(Suite.load(EXAMPLE), store="store")

    assert result.passed, result.reason
    assert result.metrics["books_what_was_asked/scored_count"] == 3


def test_simulated_example_judges_each_conversation(evaluate, start_provider):
    def never_finished(request):
        return Reply(first_allowed(request).content.replace("true", "false"))

    model = start_provider(never_finished).model()

    result = evaluate(Suite.load(EXAMPLE / "judged.suite.yaml"), store="store", judge_model=model)

    assert result.metrics["knowledge_retention/scored_count"] == 3
    assert result.run.item_count == 18
