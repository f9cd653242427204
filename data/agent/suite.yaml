name: agent
data: cases.yaml
predict: app.py:agent
inject:
  - {tool: free_seats, delay: 0.1, share: 0.5}
  - {tool: book_table, error: "TimeoutError: the booking system did not answer"}
  - {tool: send_confirmation, interrupt: true}
scorers:
  - ToolCallCorrectness: {should_consider_ordering: true}
  - ToolCallBudget: {max_calls: 2}
  - ToolCallLoop
  - SlotRetention
  - NoRepeatedCalls
  - ToolSchemaCompliance:
      tools:
        free_seats:
          properties: {day: {type: string}}
          required: [day]
        book_table:
          properties: {name: {type: string}, day: {type: string}, guests: {type: integer, minimum: 1}}
          required: [name, day, guests]
        send_confirmation:
          properties: {booking: {type: string}}
          required: [booking]
gates:
  - tool_call_correctness/mean >= 1
  - tool_call_budget/mean >= 1
  - tool_call_loop/mean >= 1
  - tool_schema_compliance/mean >= 1
  - slot_retention/mean >= 1
  - no_repeated_calls/mean >= 1
