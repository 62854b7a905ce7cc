data:
  pitch: We match carrier invoices to shipments, so that freight teams catch overcharges before they pay.
  profile: {titles: [VP Operations, COO, Head of Logistics], industries: [logistics, retail], min_employees: 100, min_score: 0.7}
files: [prospects.csv]
