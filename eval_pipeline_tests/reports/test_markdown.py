import random
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from eval_pipeline import compare, scorer
from eval_pipeline.pacing import Unavailable
from eval_pipeline.reports.junit import as_junit
from eval_pipeline.reports.markdown import as_markdown
from eval_pipeline.reports.markdown_text import bullets, code, prose, table
from eval_pipeline_tests.awkward import FORMULA, MARKUP, awkward_run

OUR_TAGS = {"h2", "h3", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td", "strong"}
PIECES = [*"`|\\<>[]()!*_~#@:&$.- \n", "``", "@octocat", "#1", "GH-1", ":tada:", "www.a.co", "b"]
DATA = [{"id": f"n{n}", "inputs": {"n": n}} for n in range(20)]


@scorer
def right(outputs):
    return "no" if outputs == "private words" else "yes"


def assert_inert(markdown):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    outside_code = re.sub("<code>.*?</code>", "", html)
    assert set(re.findall(r"<(\w+)", outside_code)) <= OUR_TAGS
    assert not re.search(r"[@#`|$]|GH-|:\w|www\.|&lt;", outside_code), outside_code
    return html


def test_any_text_stays_in_its_cell_and_is_neither_markup_nor_mention():
    draw = random.Random(0)
    for _ in range(300):
        text = "".join(draw.choices(PIECES, k=draw.randint(1, 8)))
        lines = [*table("abc", [[code(text), prose(text), "end"]]), *bullets([f"So {text}"])]
        html = assert_inert("\n".join(lines))
        assert "<td>end</td>\n</tr>" in html


def test_awkward_text_stays_text_in_markdown_junit_and_a_notebook():
    result = awkward_run()
    escaped = MARKUP.replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")

    html = assert_inert(as_markdown(result, result, with_text=True))
    assert escaped in html and FORMULA in html and "\\x1b" in html and "\x1b" not in html
    for shown in (result, compare(result, result)):
        assert "<table>" in shown._repr_html_()
        assert not re.search("<script|<img|<a ", shown._repr_html_())
    suite = ElementTree.fromstring(as_junit(result)).find("testsuite")
    assert "<script>" in suite.get("name") and "\\x00" in suite.get("name")
    assert MARKUP in suite.find("testcase/failure").text


def test_the_verdict_comes_first_and_text_only_if_asked(evaluate):
    before = evaluate(DATA, [right], lambda n: "fine")
    gates = ["right/mean >= 0.1", "right/mean >= 0.9"]
    after = evaluate(DATA, [right], lambda n: "fine" if n % 2 else "private words", gates=gates)

    markdown = as_markdown(after, before)

    assert markdown.startswith("## ❌ Fail: `default`\n")
    assert markdown.index("❌ Fail | `right/mean >= 0.9`") < markdown.index("✅ Pass |")
    assert re.search(r"\| `right/mean` \| 0.5 \| 0.\d+ to 0.\d+ \| 10 \| 20 scored \|", markdown)
    assert "| `right` | **worse** | 1 → 0.5 | -0.5 |" in markdown
    assert "and 5 more" in markdown
    assert "private" not in markdown
    assert "`private words`" in as_markdown(after, with_text=True)


@pytest.mark.slow
def test_an_endpoints_own_words_are_left_out_when_rows_were_not_run(evaluate):
    def down(n):
        raise Unavailable("private words")

    result = evaluate(DATA, [right], down)

    assert "private words" in result.reason
    assert as_markdown(result).startswith("## ⚠️ Inconclusive")
    assert "Some rows were not run" in as_markdown(result)
    assert "private" not in as_markdown(result)


@pytest.mark.slow
def test_a_long_summary_fits_in_a_comment(evaluate):
    scorers = [scorer(lambda outputs: False, name=f"{'長' * 100}{n}") for n in range(50)]
    rows = [{"id": f"{'名' * 200}{n}", "outputs": "文" * 9000} for n in range(3)]
    result = evaluate(rows, scorers, gates=[f"{each.name}/mean >= 1" for each in scorers])

    markdown = as_markdown(result, with_text=True)

    assert len(markdown.encode()) < 65_536
    assert markdown.startswith("## ❌ Fail") and "does not fit" in markdown
    assert list(table("a", [["b"]] * 50))[-1] == "And 10 more."
    assert_inert(markdown)
