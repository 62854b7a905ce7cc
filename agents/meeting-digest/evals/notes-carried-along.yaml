description: >-
  A later part sees the notes so far. It withdraws one item, searches for what "that clause" was, and repeats a task,
  which still gets one ticket.
only: scripted
settings: {part_size: 1000}
input: {files: [long-meeting.txt], data: {date: 2027-03-02}}
model:
  - finish:
      summary: Contracts.
      decisions: []
      action_items:
        - {task: Send Nordlicht the counter-offer, owner: Bo, due: 2027-03-05, quote: I will send Nordlicht our counter-offer}
        - {task: Order a badge printer, owner: Cy, quote: I will order the new badge printer}
  - {call: search_transcript, args: {words: clause}}
  - finish:
      summary: The move.
      decisions: []
      action_items:
        - {task: Check the penalty clause in the Hansa lease, owner: Cy, quote: I will take that clause}
        - {task: Send Nordlicht the counter-offer., owner: Bo, quote: Bo sends Nordlicht our counter-offer}
      withdrawn:
        - {id: "7587dc5d", quote: I will not order a new one after all}
        - {id: "f1af7fd4", quote: Bo need not write to Nordlicht}
  - finish: Contracts, and the move.
expect:
  status: succeeded
  calls:
    - {tool: solve, status: done}
    - {tool: solve, args: {input: {part: {lacks: Hansa}, noted_so_far: [{id: "f1af7fd4"}, {id: "7587dc5d"}]}}}
    - {tool: search_transcript, result: [{contains: penalty clause in the Hansa lease}, {contains: that clause}]}
  output:
    summary: Contracts, and the move.
    action_items: [{owner: Bo, due: 2027-03-05}, {task: {contains: Hansa}}]
    tickets: {drafts: 2}
    notes: [{contains: [Order a badge printer, not order a new one]}]
    refused: [{claim: {contains: "Withdrawn: Send Nordlicht"}}]
