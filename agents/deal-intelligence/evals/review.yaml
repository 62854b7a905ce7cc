description: The example's figures, each of which can be counted in its file.
input: {example: a-pipeline}
expect:
  status: succeeded
  output:
    win_rate: {won: 8, of: 18, low: 0.25, high: 0.66}
    stages:
      - {stage: Discovery, open: 2, advanced: 21, of: 24}
      - {stage: Demo, advanced: 16, of: 19}
      - {stage: Proposal, advanced: 12, of: 14}
      - {stage: Negotiation, advanced: 8, of: 10, rate: 0.8, low: 0.49, high: 0.94}
    stalled: [{deal: Mercado Sur audit}, {why: overdue by 17 days}, {why: quiet for 28 days}]
    single_threaded: [{deal: Mercado Sur audit}, {deal: Brightmill audit}]
    competitors: {contains: [{competitor: Globex, won: 3, of: 7, best_strategy: pilot (3 of 3)}]}
    strategies: {contains: [{strategy: discount, won: 1, of: 6}]}
    forecast: {contains: [{month: overdue, amount: 45000, weighted: 36000}]}
  files: {at-risk.csv: {contains: Tidewater audit}}
