"""Runs the examples of each page, in order, against the provider on loopback."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from eval_pipeline_tests.fake_provider import first_allowed

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """A block with a title is a file. `python` and `sh` blocks are run; `bash` ones install."""
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("python", "sh")]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, start_provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", start_provider(first_allowed).url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    scripts = {"sh": "", "python": ""}
    for language, title, code in examples(page):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        else:
            scripts[language] += code

    for command, script in ((["sh", "-e"], scripts["sh"]), ([sys.executable], scripts["python"])):
        Path("example").write_text(script, encoding="utf-8")
        ran = subprocess.run([*command, "example"], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
