subject: bookshop
data:
  path: bookshop
  ask: false
  rulings:
    - {key: S608, ruling: finding, reason: Queries here take parameters and are never built from text.}
    - {key: S602, ruling: finding, reason: Nothing here may go through a shell.}
    - {key: S311, ruling: accepted, reason: Only shelf order and retry delays are random.}
