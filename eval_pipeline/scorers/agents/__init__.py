"""Scorers of what an agent does with its tools."""

from eval_pipeline.scorers.agents.compliance import ToolSchemaCompliance
from eval_pipeline.scorers.agents.correctness import ToolCallCorrectness
from eval_pipeline.scorers.agents.judged import StepCoherence, TaskCompletion, ToolCallEfficiency
from eval_pipeline.scorers.agents.recovery import NoRepeatedCalls, SlotRetention
from eval_pipeline.scorers.agents.repetition import ToolCallBudget, ToolCallLoop

__all__ = [
    "NoRepeatedCalls",
    "SlotRetention",
    "StepCoherence",
    "TaskCompletion",
    "ToolCallBudget",
    "ToolCallCorrectness",
    "ToolCallEfficiency",
    "ToolCallLoop",
    "ToolSchemaCompliance",
]
