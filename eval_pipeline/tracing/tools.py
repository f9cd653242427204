"""What `@trace` knows of tools, and the marks by which a trace tells of it."""

INJECTED = "eval_pipeline.injected"
"""On a tool's span: the kinds of fault that were put into the call."""
FAULTS = "eval_pipeline.faults"
"""In a trace's metadata: each fault of the suite, and whether this row met it."""
HAS_TRACED_TOOLS = "eval_pipeline.has_traced_tools"
"""In the metadata of a trace with one span: a call of a tool would have made another."""

DELAY, ERROR, INTERRUPT = "delay", "error", "interrupt"

TRACED_TOOLS: set[str] = set()
"""The names of the tools that the code loaded so far has decorated."""
