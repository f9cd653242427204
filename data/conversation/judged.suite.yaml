# A model plays the user, and judges the conversations. Set OPENAI_API_KEY, or name another model.
name: conversation_judged
data: goals.csv
simulate: {max_turns: 6}
predict: app.py:reply
judge_model: openai/gpt-4o-mini
max_cost: 0.25
scorers:
  - ConversationCompleteness
  - KnowledgeRetention
  - UserFrustration
  - checks.py:never_asks_twice
gates:
  - conversation_completeness/mean >= 0.6
  - knowledge_retention/mean >= 1
  - user_frustration/mean >= 0.6
