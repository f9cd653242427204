# The same app and cases, with LLM judges. Set OPENAI_API_KEY, or name another `judge_model`.
name: rag_judged
data: cases.csv
columns:
  inputs: [question]
  expectations: [expected_response, expected_retrieved_context]
predict: app.py:answer
judge_model: openai/gpt-4o-mini
max_cost: 0.25
scorers:
  - RecallAtK: {k: 3}
  - RetrievalRelevance
  - ContextRecall
  - ContextPrecision
  - Faithfulness
  - CitationAccuracy
gates:
  - recall_at_3/mean >= 0.72
  - context_recall/mean >= 0.7
  - faithfulness/mean >= 0.8
  - citation_accuracy/mean >= 0.8
