# Three hours of invented metrics from four services. Three of them slow down, and two were deployed.
files: [shop-metrics.csv]
data:
  dependencies: {storefront: [checkout, search], checkout: [payments]}
  deploys:
    - {service: search, version: v88, at: "2026-03-02T11:33:00Z"}
    - {service: payments, version: v2.4.1, at: "2026-03-02T11:35:00Z"}
