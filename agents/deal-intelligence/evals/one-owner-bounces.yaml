description: A mail that is refused keeps no other owner waiting, and the run says what went wrong.
settings: {smtp_url: "smtp://mail.invalid", mail_from: deals@ours.example, team_domains: [ours.example]}
tools:
  send_email:
    - {args: {to: sam@ours.example}, error: The mail server refused the mail to Sam.}
    - {result: {}}
input: {data: {competitor: Globex}, files: [../examples/pipeline.csv]}
expect:
  status: failed
  run: {failure: {message: {contains: refused the mail to Sam}}}
  calls: [{tool: send_email, status: failed}, {tool: send_email, status: done, args: {to: ada@ours.example}}]
