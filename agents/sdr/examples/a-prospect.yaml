subject: maya.okafor@northwind.example
data:
  name: Maya Okafor
  title: Vice President of Operations
  company: Northwind Freight
  industry: Logistics
  employees: 420
  country: Germany
  pitch: We match carrier invoices to shipments, so that freight teams catch overcharges before they pay.
  profile: {titles: [VP Operations, COO, Head of Logistics], industries: [logistics, retail], min_employees: 100}
