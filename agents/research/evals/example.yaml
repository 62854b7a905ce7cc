description: With nothing connected, a child for each question quotes the files that came with the job.
input: {example: electric-vans}
expect:
  status: succeeded
  output:
    citations:
      - {source: depot-trial.md, quote: {contains: 188 km}}
      - {source: finance-memo.txt, quote: {contains: 0.11 euros}}
      - {source: site-survey.html, quote: {contains: 14 chargers}}
  holds: [size(runs) == 4]
  files: {report.md: {contains: 188 km}}
