description: The model reads the diff and looks at a page. Code keeps only the claims that the page bears out.
only: scripted
settings: {step_timeout: 60s}
tools:
  run_procedures:
    result:
      findings: {verdict: passed, bugs: [], passed: [sign in], not_run: [], learned: [], notes: [], report: report.md}
input: {example: a-shop}
model:
  - {call: read_changed_lines, args: {paths: catalog/*}}
  - {call: look_at_pages, args: {paths: [/]}}
  - finish:
      opened: [/, /cart.html]
      problems:
        - {path: /, problem: The toaster costs $44., quote: "Toaster: $0.44"}
        - {path: /, problem: The kettle is free., quote: "Kettle: $0"}
        - {path: /, problem: The links are faint.}
        - {path: /cart.html, problem: It is empty.}
      unchecked: [Signing in needs a click.]
expect:
  status: succeeded
  prompt: {contains: ["44.00", "Toaster: $0.44", .png" is attached]}
  output:
    verdict: failed
    bugs: [{problem: '/ shows "Toaster: $0.44". The toaster costs $44.', steps: [open /]}]
    suspected: [{contains: The links are faint.}]
    notes:
      - A model looked at /.
      - {contains: 'does not show "Kettle: $0"'}
      - {contains: never saw /cart.html}
      - "Not checked: Signing in needs a click."
    learned: []
