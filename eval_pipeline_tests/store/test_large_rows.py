import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from eval_pipeline import scorer
from eval_pipeline_tests.pictures import png

pytestmark = pytest.mark.slow

# The peak of this program alone: ru_maxrss would start from that of the process that forked it.
PROGRAM = """
import sys, time
from eval_pipeline import evaluate, scorer

@scorer
def has_photo(inputs) -> bool:
    time.sleep(0.02)
    return len(inputs["photo"]) > 10**6

count = int(sys.argv[1])
rows = [{"inputs": {"n": n, "photo": f"{n}.png"}, "outputs": "A cat."} for n in range(count)]
columns = {"images": ["inputs.photo"]}
result = evaluate(rows, [has_photo], columns=columns, store=sys.argv[2], progress=False)
assert result.passed and result.metrics["has_photo/scored_count"] == count
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def peak_mb(count, store):
    command = [sys.executable, "-c", PROGRAM, str(count), store]
    return int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_memory_does_not_grow_with_the_number_of_images():
    for n in range(400):
        Path(f"{n}.png").write_bytes(png(n, side=578))

    few, many = peak_mb(100, "small"), peak_mb(400, "large")

    assert many < few + 200  # One copy of the 300 more images would be 400 MB.
    assert many < 1000
    with duckdb.connect("large/evals.duckdb") as database:
        for table in ("items", "spans", "traces", "feedback"):
            counts = database.sql(f"SELECT count(*), count(DISTINCT position) FROM {table}")
            assert counts.fetchall() == [(400, 400)]
    assert peak_mb(2, "large") < few  # Adding to a large store does not read what it holds.


def test_sessions_stay_whole_and_in_order_across_pages(evaluate):
    seen = []

    @scorer
    def turns(session) -> bool:
        seen.append([trace.inputs["n"] for trace in session])
        return True

    rows = [
        {
            "inputs": {"n": n, "text": "word " * 100_000},
            "outputs": "Yes.",
            "session_id": f"s{n % 7}",
        }
        for n in range(70)
    ]
    evaluate(rows, [turns])

    assert sorted(seen) == [list(range(first, 70, 7)) for first in range(7)]
