# `keep: false` leaves your CRM and your forecasts untouched by these made-up deals.
data: {as_of: "2026-03-02", keep: false}
files: [pipeline.csv]
