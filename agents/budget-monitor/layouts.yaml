# What accounting tools and cloud bills call their columns and rows. Case and punctuation make no difference.
columns:
  category: [categories, budget category, line item, budget line, account name, account, gl account, nominal name,
    cost center, cost centre, department, item, name, service, service name, Kategorie, Kostenart, Konto, Bezeichnung,
    catégorie, poste, categoría, partida]
  budget: [budgets, budgeted, budget amount, budgeted amount, annual budget, total budget, YTD budget, year to date budget,
    planned, plan, Soll, prévu, presupuesto, orçamento]
  actual: [actuals, actual amount, actual spend, actual YTD, YTD actual, year to date actual, total actual,
    spent, spend, Ist, réel, réalisé, real, realizado]
  amount: [cost, Betrag, montant, importe]     # which of the two it holds is told from the other columns and files
  debit: []
  credit: []
  date: [month, period, posting date, transaction date, usage date, Monat, Datum, mois, mes, fecha]
  currency: [currency code, billing currency, Währung, devise, moneda]
  type: [account type, category type]          # income, expense, or an account of the balance sheet

exports:
  - name: YNAB
    recognised_by: [Category Group, Category, Activity]
    columns: {budget: [Budgeted, Assigned], actual: [Activity]}
  - name: AWS Cost Explorer
    recognised_by: [Total costs]
  - name: AWS Cost and Usage Report
    recognised_by: [lineItem/UnblendedCost]
    columns:
      category: [product/ProductName, lineItem/ProductCode]
      actual: [lineItem/UnblendedCost]
      date: [lineItem/UsageStartDate]
      currency: [lineItem/CurrencyCode]
  - name: FOCUS cost and usage
    recognised_by: [BilledCost, ServiceName]
    columns: {category: [ServiceName], actual: [BilledCost], date: [ChargePeriodStart]}
  - name: Google Cloud billing report
    recognised_by: [Cost, Unrounded subtotal, Subtotal]
    columns: {category: [Service description, Project name], actual: [Subtotal], amount: []}
  - name: Azure cost analysis
    recognised_by: [Cost, CostUSD]
    columns: {category: [ServiceName, MeterCategory, ResourceGroupName], actual: [Cost]}
  - name: Azure usage details
    recognised_by: [MeterCategory, CostInBillingCurrency]
    columns: {category: [MeterCategory], actual: [CostInBillingCurrency]}

# The rest are regular expressions.
words:
  # In a header, a title or a file's name.
  budget: \b(budget(s|ed)?|plan(ned)?|soll|prévu|presupuesto|orçamento)\b
  actual: \b(actuals?|spent|spend|ist|réel|réalisé|real|realizado)\b
  monthly: \b(monthly|per month|monatlich|mensuel|mensual)\b
  description: description|name|title|bezeichnung|libellé
  report_of_actuals: profit (and|&) loss|\bp ?& ?l\b|income statement|statement of activit|ledger|transactions
  # A column that is worked out from the others, or is about another year.
  derived: '%|\b(over|under|var|variance|vs|diff|difference|remaining|left|used|percent|pct|change|prior|previous|last year|py|ly|abweichung|écart)\b'
  total: (grand )?totals?( costs?| amount)?|.* total|ytd|year to date|summe|gesamt

  # The whole label of a section or a type, after any account number and "Less" or "Plus".
  income: (\w+[ -]){0,3}(income|revenues?)|sales|turnover|receipts|(revenues?|income) (and|&) support|einnahmen|erlöse|umsatzerlöse|erträge|produits|recettes|ingresos
  costs: (\w+[ -]){0,3}(expenses?|expenditures?|costs|overheads?)|cost of [\w ]+|cogs|purchases|ausgaben|aufwendungen|kosten|charges|dépenses|gastos
  balance_sheet: (\w+[ -]){0,2}(assets?|liabilit(y|ies)|equity)|bank|credit card|accounts (payable|receivable).*|inventory|prepayment
  # A category that is income wherever it stands. "Sales" alone is not one, since it may be a department.
  income_category: (?!cost)(\w+[ -]){0,3}(income|revenues?)|(?!cost|.* (and|of) )(\w+[ -]){1,2}sales|\w*(erlöse|erträge|einnahmen)|ingresos|recettes
  # A row that is worked out from the others.
  result: (total )?((gross|net|operating|net operating|net ordinary|net other) (profit|margin|loss|earnings|surplus|result)|net (operating |ordinary |other )?(income|revenue)|(profit|loss|income|earnings|surplus)\W*(loss\W*)?(before|after|for the) .*|profit|surplus|ebit(da)?|change in net assets|.* as a percentage of .*|gesamtleistung|gesamtkosten|rohertrag|(vorläufiges|neutrales) ergebnis|betriebsergebnis|jahresüberschuss|ergebnis|résultat( net)?)(\W*(loss|deficit))?\W*
