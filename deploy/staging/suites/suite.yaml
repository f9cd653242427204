# A mounted folder's name changes with each edit, so the suite gives its own.
name: shop
# Add `predict` and `schedule` to put these questions to your app each night.
data: cases.csv
judge_model: openai/gpt-4o-mini
scorers:
  - RelevanceToQuery
  - checks.py:has_answer
gates:
  - relevance_to_query/mean >= 0.8
  - has_answer/mean >= 0.99
watch: /data/inbox
sample: {rate: 0.1, max_daily_cost: 5}
alerts: {url_env: ALERT_WEBHOOK}
