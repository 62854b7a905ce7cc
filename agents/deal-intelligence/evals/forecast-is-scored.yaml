description: A forecast keeps currencies apart, and is later scored against what closed.
input: {data: {as_of: "2026-01-05"}, files: [january.csv]}
then:
  - expect:
      output: {summary: {contains: "1,000 EUR and 100 USD"}, earlier_forecasts: []}
  - submit: {data: {as_of: "2026-02-16"}, files: [february.csv]}
expect:
  output:
    earlier_forecasts: [{made_on: "2026-01-05", closed: 2, forecast: 1000, won: 900, brier: 0.1, currency: EUR}]
