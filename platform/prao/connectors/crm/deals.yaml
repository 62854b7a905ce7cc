# What CRMs call the columns of a list of deals. Case and punctuation make no difference.
columns:
  stage: [deal stage, stage name, sales stage, opportunity stage, pipeline stage, pipeline phase, Phase]
  amount: [value, deal value, deal amount, deal size, total amount, acv, arr, close value, est revenue,
    estimated revenue, estimated value, Betrag, Wert, montant]
  id: [deal id, record id, opportunity id]
  name: [deal name, opportunity name, deal, opportunity, title, deal title, potential name, topic]
  status: [deal status, outcome]
  lost at: [lost at stage, lost stage, last stage, previous stage, furthest stage]
  company: [company name, account name, account, organization, organisation, organization name, associated company,
    customer, potential customer]
  owner: [deal owner, opportunity owner, owner name, sales owner, sales rep, rep, sales agent, salesperson, assigned to]
  owner email: [deal owner email, opportunity owner email]
  currency: [currency code, amount currency, currency of value, opportunity currency, currency iso code, Währung]
  probability: [deal probability, probability %, win probability, close probability]
  close date: [expected close date, expected close, expected closing, closing date, est close date,
    estimated close date, closed]
  last activity: [last activity date, last activity time, last contacted, last contact]
  stage entered: [date entered current stage, last stage change, last stage change date]
  contacts: [number of associated contacts, contact count, associated contact, contact emails, contact email,
    participants]
  competitor: [competitors, main competitors, competition]
  strategy: [sales strategy, approach, play]

prefixes: [deal, opportunity]

never:
  stage: [date, time, duration, days, change, entered]
  amount: [weighted, expected, currency, tax, discount]

# Words in a stage or status that end a deal.
won: (?:closed|\b|_)won\b(?!['\u2019])|gewonnen|gagné|ganad
lost: (?:closed|\b|_)lost\b|no decision|abandoned|disqualified|verloren|perdu|perdid

exports:
  - name: Pipedrive deals
    recognised_by: [Deal - Title, Deal - Value]
  - name: HubSpot deals
    recognised_by: [Record ID, Deal Name, Deal Stage]
  - name: Salesforce opportunities
    recognised_by: [Opportunity Name, Stage, Opportunity Owner]
  - name: Zoho CRM deals
    recognised_by: [Deal Name, Stage, Closing Date]
  - name: Dynamics 365 opportunities
    recognised_by: [Topic, Est. Revenue]
    columns: {name: [Topic], stage: [Pipeline Phase, Sales Stage]}
  - name: Odoo opportunities                  # elsewhere, Expected Revenue is already weighted
    recognised_by: [Expected Revenue, Salesperson, Stage]
    columns: {amount: [Expected Revenue]}
  - name: Close opportunities
    recognised_by: [lead_name, status_label, status_type]
    columns: {company: [lead_name], stage: [status_label], status: [status_type], owner: [user_name],
      currency: [value_currency], probability: [confidence], close date: [date_won]}
