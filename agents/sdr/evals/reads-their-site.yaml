description: The mail rests on a fact that is only on the second page of their site, and says where it is from.
only: scripted
tools:
  read_website:
    - args: {url: "https://northwind.example/news"}
      result: {title: News, text: Since May we work with 14 new carriers in Poland., links: {}}
    - result: {title: Northwind, text: We move freight., links: {"https://northwind.example/news": News}}
model:
  - {call: read_website}
  - {call: read_website, args: {url: "https://northwind.example/news"}}
  - finish:
      approach: right-person
      follow_up_approach: question
      facts: [{url: "https://northwind.example/news", quote: we work with 14 new carriers}]
      subject: Your new carriers
      first: Maya, who checks the invoices of your 14 new carriers?
      follow_up: Maya, is that solved already?
input: {example: a-prospect}
expect:
  status: succeeded
  prompt: {contains: new carriers in Poland}
  output:
    first_draft: {approach: {contains: right-person}, text: {contains: 14 new carriers}}
    facts: [{url: "https://northwind.example/news"}]
