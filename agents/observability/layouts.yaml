# What dashboards and metric stores call the columns of their exports. Case and punctuation make no difference.
columns:
  timestamp: [time, datetime, date, ts, at, ds, TimeGenerated, clock, Zeit, Zeitstempel, Datum]
  value: []
  service: [job, app, service name]
  metric: [series, metric name]

exports:
  - name: InfluxDB annotated CSV
    recognised_by: [result, table, _time, _value]
    columns: {timestamp: [_time], value: [_value], metric: [_field]}
  - name: Datadog graph
    recognised_by: [query, group, time, value]
    columns: {metric: [query]}

# CloudWatch and Google Cloud put rows of labels above the points. The first that names each column once is used.
header_rows: [Label, Full label, TimeSeries ID]

# Columns of numbers that are no measurements.
not_measured: [_span, _spandays]

# Cells that mean that nothing was measured.
no_value: [undefined, no data, no value, nil, inf, +inf, -inf, infinity, -infinity, "∞"]

# Grafana writes each cell in the unit that suits its size, so one column may hold several of a family.
# Each may also end in a rate, such as /s.
units:
  - {B: 1, kB: 1.0e+3, KB: 1.0e+3, MB: 1.0e+6, GB: 1.0e+9, TB: 1.0e+12, PB: 1.0e+15,
    KiB: 1024, MiB: 1048576, GiB: 1073741824, TiB: 1099511627776, PiB: 1125899906842624}
  - {b: 1, kb: 1.0e+3, Kb: 1.0e+3, Mb: 1.0e+6, Gb: 1.0e+9, Tb: 1.0e+12,
    Kib: 1024, Mib: 1048576, Gib: 1073741824, Tib: 1099511627776}
  - {ns: 1.0e-9, μs: 1.0e-6, us: 1.0e-6, ms: 1.0e-3, s: 1, sec: 1, min: 60, mins: 60, h: 3600, hour: 3600, hours: 3600,
    day: 86400, days: 86400, week: 604800, weeks: 604800, year: 31536000, years: 31536000}
  - {"": 1, k: 1.0e+3, K: 1.0e+3, M: 1.0e+6, Mil: 1.0e+6, B: 1.0e+9, Bil: 1.0e+9, G: 1.0e+9, T: 1.0e+12, Tri: 1.0e+12}

# For any other unit: 900 W and 1.2 kW, or 900 req/s and 1.2K req/s.
multiples: {μ: 1.0e-6, m: 1.0e-3, k: 1.0e+3, K: 1.0e+3, M: 1.0e+6, G: 1.0e+9, T: 1.0e+12}
