# Scores the search by the ids of what it found. It needs no model and no key.
name: rag
data: cases.csv
columns:
  inputs: [question]
  expectations: [expected_retrieved_context]
predict: app.py:answer
scorers:
  - RecallAtK: {k: 1}
  - RecallAtK: {k: 3}
  - PrecisionAtK: {k: 3}
  - MRR
  - NDCG: {k: 3}
gates:
  - recall_at_3/mean >= 0.72
  - mrr/mean >= 0.7
