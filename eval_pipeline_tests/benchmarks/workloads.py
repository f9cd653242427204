"""What is measured, who runs it, and what eval-pipeline aims for.

Slow peers get fewer rows and are compared by rate. Where a run is mostly waiting, the line-up is
short, so that a pass over everything takes about a quarter of an hour.
"""

from dataclasses import dataclass, field, replace

from .targets import AtLeast, AtMost, CallRateOver, SpeedOver

OURS = ("evaluate", "cli")
PEERS = ("inspect", "pydantic-evals", "mlflow")


@dataclass(frozen=True)
class Entry:
    """A contender in a line-up. It is tuned if told a concurrency, a rate, or to cache."""

    contender: str
    rows: int | None = None
    concurrency: int | None = None
    rps: float | None = None
    cache: bool = False
    shards: int = 1

    @property
    def label(self):
        if self.shards > 1:
            return f"{self.contender}, {self.shards} shards"
        tuned = self.concurrency or self.rps is not None or self.cache
        return f"{self.contender}, tuned" if tuned else self.contender


@dataclass(frozen=True)
class Workload:
    name: str
    about: str
    rows: int
    line_up: list
    targets: list
    code_scorers: int = 0
    judges: int = 0
    as_rubric: bool = False
    """Whether eval-pipeline asks the judges' criteria in one call. Peers make one for each."""
    provider: dict = field(default_factory=dict)
    """Settings of the FakeProvider."""
    app: dict | None = None
    """Settings of the App. Without one, the rows hold their answers."""
    concurrency: int | None = None
    """Stated to every contender."""
    reruns: bool = False
    """Whether the run is repeated on its store, then repeated with one more judge."""
    deadline: float = 120

    def entries(self, only=None):
        if not only:
            return self.line_up
        return [
            entry
            for name in dict.fromkeys(only)
            for entry in [e for e in self.line_up if e.contender == name] or [Entry(name)]
        ]

    def limit_seconds(self, rows):
        """The time that the quota or the app would take if evaluating cost nothing."""
        if self.app:
            return self.app["seconds"] * max(1, rows / self.app.get("workers", rows))
        if rps := self.provider.get("rps"):
            calls = rows if self.as_rubric else rows * self.judges
            # The bucket starts with one second of quota in it.
            return max(0, calls / rps - 1) + self.provider["latency"]
        return None


EVALUATE, CLI = Entry("evaluate"), Entry("cli")

CODE = Workload(
    "code",
    "3 code scorers",
    rows=20_000,
    code_scorers=3,
    line_up=[
        EVALUATE,
        CLI,
        Entry("inspect", rows=1_000),
        Entry("inspect", rows=1_000, concurrency=100),
        Entry("pydantic-evals"),
        Entry("mlflow", rows=150, rps=0),
    ],
    targets=[SpeedOver("pydantic-evals", 3), AtMost("peak_mb", 400)],
)
JUDGES = Workload(
    "judges",
    "3 judges that take 0.05 s, with no quota",
    rows=3_000,
    judges=3,
    provider={"latency": 0.05},
    line_up=[
        EVALUATE,
        CLI,
        Entry("inspect", rows=1_000),
        Entry("pydantic-evals", rows=300, concurrency=10),
        Entry("mlflow", rows=100, rps=0),
    ],
    targets=[SpeedOver("inspect", 2)],
)
SHARDS = replace(
    JUDGES,
    name="shards",
    about=f"{JUDGES.about}, from the first call to the last answer",
    line_up=[CLI, Entry("cli", shards=2), Entry("inspect", rows=1_000)],
    targets=[CallRateOver("cli", 1.6), CallRateOver("inspect", 3)],
    deadline=240,
)
QUOTA = Workload(
    "quota",
    "3 judges that take 0.5 s, and a quota of 100 calls/s",
    rows=1_000,
    judges=3,
    provider={"latency": 0.5, "rps": 100},
    line_up=[EVALUATE],
    targets=[AtLeast("percent_of_limit", 90), AtMost("percent_throttled", 10)],
)
QUOTA_HEADERS = replace(
    QUOTA,
    name="quota-headers",
    about=f"{QUOTA.about} that headers announce",
    provider=QUOTA.provider | {"quota_headers": True},
    line_up=[
        EVALUATE,
        CLI,
        Entry("inspect"),
        Entry("pydantic-evals", rows=100),
        Entry("mlflow", rows=200, rps=100),
    ],
)
RUBRIC = replace(
    QUOTA,
    name="rubric",
    about="3 criteria as one rubric, calls that take 0.5 s, and a quota of 100 calls/s",
    as_rubric=True,
    line_up=[EVALUATE, CLI, Entry("inspect")],
    targets=[SpeedOver("inspect", 2.5)],
)
RUBRIC_HEADERS = replace(
    RUBRIC,
    name="rubric-headers",
    about=f"{RUBRIC.about} that headers announce",
    provider=QUOTA_HEADERS.provider,
)
TIGHT = Workload(
    "tight",
    "3 judges that take 0.5 s, and a quota of 5 calls/s",
    rows=100,
    judges=3,
    provider={"latency": 0.5, "rps": 5},
    line_up=[EVALUATE],
    targets=[AtLeast("percent_of_limit", 90), AtMost("throttled", 30)],
)
TIGHT_HEADERS = replace(
    TIGHT,
    name="tight-headers",
    about=f"{TIGHT.about} that headers announce",
    provider=TIGHT.provider | {"quota_headers": True},
    line_up=[
        EVALUATE,
        Entry("inspect", rows=30),
        Entry("pydantic-evals", rows=30),
        Entry("mlflow", rows=10),
    ],
)
FLAKY = Workload(
    "flaky",
    "3 judges that take 0.2 s, and one reply in ten is a 500 or a 529",
    rows=100,
    judges=3,
    provider={"latency": 0.2, "fault_rate": 0.1},
    line_up=[EVALUATE, CLI, Entry("inspect"), Entry("pydantic-evals"), Entry("mlflow", rows=20)],
    targets=[SpeedOver("inspect", 2)],
)
AGENT = Workload(
    "agent",
    "an app that takes 10 s",
    rows=300,
    code_scorers=1,
    app={"seconds": 10},
    line_up=[
        EVALUATE,
        Entry("inspect", rows=40),
        Entry("pydantic-evals"),
        Entry("mlflow", rows=40),
    ],
    targets=[AtMost("seconds", 55)],
)
AGENT_300 = replace(
    AGENT,
    name="agent-300",
    about=f"{AGENT.about}, at a stated concurrency of 300",
    concurrency=300,
    line_up=[EVALUATE, CLI, Entry("inspect")],
    targets=[AtMost("seconds", 12)],
)
QUEUEING = Workload(
    "queueing",
    "an app with 4 workers that take 1 s each, no 429 and a time-out of 30 s",
    rows=240,
    code_scorers=1,
    app={"seconds": 1, "workers": 4, "timeout": 30},
    line_up=[EVALUATE, Entry("pydantic-evals")],
    targets=[AtLeast("percent_of_limit", 90), AtMost("timeouts", 0)],
)
RERUN = Workload(
    "rerun",
    "3 judges, then the same again, then with one more judge",
    rows=100,
    judges=3,
    provider={"latency": 0.05},
    reruns=True,
    line_up=[
        EVALUATE,
        CLI,
        Entry("inspect", rows=10, cache=True),
        Entry("pydantic-evals", rows=10),
        Entry("mlflow", rows=10),
    ],
    targets=[AtMost("calls_again", 0), AtMost("calls_beyond_new_judge", 0)],
)

WORKLOADS = {
    workload.name: workload
    for workload in (
        *(CODE, JUDGES, QUOTA, QUOTA_HEADERS, RUBRIC, RUBRIC_HEADERS, TIGHT, TIGHT_HEADERS),
        *(FLAKY, AGENT, AGENT_300, QUEUEING, RERUN, SHARDS),
    )
}
