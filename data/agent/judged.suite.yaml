# The same agent and cases, with LLM judges. Set OPENAI_API_KEY, or name another `judge_model`.
name: agent_judged
data: cases.yaml
predict: app.py:agent
judge_model: openai/gpt-4o-mini
max_cost: 0.25
scorers:
  - ToolCallCorrectness
  - ToolCallEfficiency
  - StepCoherence
  - TaskCompletion
gates:
  - tool_call_correctness/mean >= 1
  - tool_call_efficiency/mean >= 0.8
  - step_coherence/mean >= 0.8
  # Two of the seven requests cannot end in a booking.
  - task_completion/mean >= 0.7
