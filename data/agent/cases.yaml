- id: ada
  inputs: {name: Ada, request: "A table for 4 on Friday, please."}
  expectations:
    expected_slots: {day: Friday, guests: 4}
    expected_tool_calls:
      - {name: free_seats, arguments: {day: Friday}}
      - {name: book_table, arguments: {name: Ada, day: Friday, guests: 4}}
      - send_confirmation
- id: ben
  inputs: {name: Ben, request: "Can you seat 2 on Saturday?"}
  expectations:
    expected_slots: {day: Saturday, guests: 2}
    expected_tool_calls:
      - {name: free_seats, arguments: {day: Saturday}}
      - {name: book_table, arguments: {name: Ben, day: Saturday, guests: 2}}
      - send_confirmation
- id: chen
  inputs: {name: Chen, request: "We are 8, for Sunday lunch."}
  expectations:
    expected_slots: {day: Sunday, guests: 8}
    expected_tool_calls:
      - {name: free_seats, arguments: {day: Sunday}}
      - {name: book_table, arguments: {name: Chen, day: Sunday, guests: 8}}
      - send_confirmation
- id: dara
  inputs: {name: Dara, request: "Friday evening, 3 of us."}
  expectations:
    expected_slots: {day: Friday, guests: 3}
    expected_tool_calls:
      - {name: free_seats, arguments: {day: Friday}}
      - {name: book_table, arguments: {name: Dara, day: Friday, guests: 3}}
      - send_confirmation
- id: eli
  inputs: {name: Eli, request: "Book 5 seats for Sunday."}
  expectations:
    expected_slots: {day: Sunday, guests: 5}
    expected_tool_calls:
      - {name: free_seats, arguments: {day: Sunday}}
      - {name: book_table, arguments: {name: Eli, day: Sunday, guests: 5}}
      - send_confirmation
- id: full
  inputs: {name: Femi, request: "A table for 6 on Saturday."}
  expectations:
    expected_tool_calls:
      - {name: free_seats, arguments: {day: Saturday}}
- id: vague
  inputs: {name: Gus, request: "I would like a table."}
  expectations:
    expected_tool_calls: []
