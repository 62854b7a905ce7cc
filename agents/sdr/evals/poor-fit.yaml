description: Someone outside the profile gets no mail.
settings: {profile: {titles: [COO], countries: [DE], min_employees: 100}}
input: {data: {email: tom@tinyloom.example, title: Coordinator, country: Germany, employees: 8}}
expect:
  output: {outcome: poor_fit, score: 0.33, why: {contains: [country Germany fits, title Coordinator does not fit]}}
  never: [send_first_email]
