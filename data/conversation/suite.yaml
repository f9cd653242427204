# Scripted turns: rows with one `session_id` are said to the app in order.
name: conversation
data: turns.csv
columns: {inputs: [message]}
predict: app.py:reply
scorers:
  - checks.py:books_what_was_asked
  - checks.py:never_asks_twice
  - ResponseLength: {max_length: 20, unit: words}
gates:
  - books_what_was_asked/mean >= 1
  - never_asks_twice/mean >= 1
  - response_length/mean >= 1
