from pathlib import Path

from eval_pipeline import make_judge, scorer
from eval_pipeline.scorers import RetrievalGroundedness
from eval_pipeline_tests.fake_provider import first_allowed
from eval_pipeline_tests.pictures import data_url, images_sent, png


def test_a_judge_sees_a_documents_text_and_its_image(evaluate, start_provider):
    provider = start_provider(first_allowed)
    Path("page.png").write_bytes(png(1))
    context = [
        {"doc_uri": "a", "content": "Sales rose.", "image": Path("page.png")},
        {"doc_uri": "b", "text": "Costs fell.", "metadata": {"scan": data_url(png(2))}},
    ]

    @scorer
    def gets_texts(context) -> bool:
        return context == ["Sales rose.", "Costs fell."]

    rows = [{"inputs": {"question": "How was it?"}, "outputs": "Good.", "context": context}]
    judges = [RetrievalGroundedness(), make_judge("own", "Is {{ outputs }} in {{ context }}?")]
    result = evaluate(rows, [*judges, gets_texts], judge_model=provider.model())

    assert result.metrics["gets_texts/mean"] == 1
    assert len(provider.requests) == 2
    for request in provider.requests:
        assert images_sent(request) == [png(1), png(2)]
        assert "Sales rose." in request.text and "Costs fell." in request.text
