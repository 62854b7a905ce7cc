text: >-
  What range do the electric vans have in winter? What does an electric van cost to run against a diesel?
  How many chargers can the depot's grid connection supply?
files: [depot-trial.md, finance-memo.txt, site-survey.html]
