description: On its timer it reads the configured file.
triggers: true
settings: {budget_files: [examples/first-half.csv]}
then:
  - advance: 3d
expect:
  output: {overruns: [{category: Travel, impact: 2910.4}]}
