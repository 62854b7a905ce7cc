subject: example-budget
data: {period_start: 2026-01-01, period_end: 2026-12-31, as_of: 2026-06-30}
files: [first-half.csv]
