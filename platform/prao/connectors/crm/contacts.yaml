# What CRMs and prospecting tools call the columns of a list of people. Case and punctuation make no difference.
columns:
  email: [email address, work email, email work, business email, primary email, mail, E-Mail-Adresse, courriel]
  name: [full name, contact name, contact]
  first name: [given name, Vorname, prénom]
  last name: [surname, family name, Nachname]
  title: [job title, position, role]
  company: [company name, account name, account, organization, organisation, organization name, associated company, Firma]
  industry: [sector, organization industry, company industry, Branche]
  employees: [number of employees, no of employees, employee count, headcount, company size, organization number of employees]
  country: [country region, mailing country, Land]
  timezone: [tz]
  campaign: [campaign name]
  opted out: [unsubscribed, email opt out, unsubscribed from all email, opted out of email, opt out, do not contact,
    do not email, has opted out of email, do not allow emails]
  # The same, the other way round: whoever has a no here has opted out.
  consent: [marketing status, email marketing consent, accepts email marketing, accepts marketing, subscription status,
    email subscriber status, subscribed, opted in]

prefixes: [person, contact, lead]

never:
  email: [owner, status, opt, opted, bounce, bounced, sent, count, date, consent, marketing, confidence, domain, source]

# A header with one of these words may say that somebody must not be written to.
could_be_opt_out: unsub|opt(ed)?.?out|do.?not.?(contact|e?.?mail)|\bdnc\b|suppress|block.?list|black.?list|abgemeldet
# What a no looks like in a column of consent.
refusals: [unsubscribed, no consent, not subscribed, never subscribed, opted out, bounced, cleaned, spam reported,
  archived, "no", "n", "false", "0", nein, non]

exports:
  - name: Pipedrive people
    recognised_by: [Person - Name]
    columns: {email: [Person - Email - Work, Person - Email], name: [Person - Name]}
  - name: Google Contacts
    recognised_by: [E-mail 1 - Value]
    columns: {email: [E-mail 1 - Value], company: [Organization Name, Organization 1 - Name],
      title: [Organization Title, Organization 1 - Title]}
  - name: Outlook contacts
    recognised_by: [E-mail Address, E-mail Display Name, Job Title]
    columns: {title: [Job Title], country: [Business Country/Region]}
