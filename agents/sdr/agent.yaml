name: sdr
description: Scores a prospect, writes to them with the approach that works best, follows up, and books the meeting.

settings:
  pitch: null                 # a sentence or two on what you offer
  profile: null               # titles, not_titles, industries, countries, min_employees, max_employees, min_score
  campaign: outbound          # of prospects that name none
  columns: {}                 # a list's headers, where they are not recognised, such as {email: Mailbox}
  review: true                # a person approves each first email and follow-up
  personalise: true           # where a model is set, it reads their website and writes the mails
  allow_private: false        # or a list of private hosts and networks whose pages may be read
  reply_within: 48h
  pause: 5d
  listen: 14d                 # for a reply to the follow-up
  rest: 30d                   # between two sequences to one person
  timezone: UTC
  business_hours: {days: [mon, tue, wed, thu, fri], from: "09:00", to: "17:00"}
  mail_from: null
  smtp_url: null
  smtp_user: null
  smtp_password: {env: SMTP_PASSWORD}
  smtp_oauth: null            # in place of a password, as Microsoft 365 needs
  postal_address: null
  unsubscribe_url: null       # a one-click address of yours, in which {email} is filled in
  calendar_url: null
  calendar_user: null
  calendar_password: {env: CALENDAR_PASSWORD}
  meeting_minutes: 30
  meeting_notice: 24h
  meeting_place: null
  hubspot_token: {env: HUBSPOT_TOKEN}
  approaches:
    - name: question
      subject: A question about {{ company or "your team" }}
      text: |
        Hi {{ first_name or "there" }},

        {{ pitch }}

        Is that on your list{{ " at " + company if company }} this year, or is it solved already?

        {{ sender }}
    - name: short-call
      subject: A short call{{ ", " + first_name if first_name }}?
      text: |
        Hi {{ first_name or "there" }},

        {{ pitch }}

        One short call would show whether that helps {{ company or "you" }}. Shall I send a time?

        {{ sender }}
    - name: right-person
      subject: The right person{{ " at " + company if company }}
      text: |
        Hi {{ first_name or "there" }},

        {{ pitch }}

        Does that fall to you{{ " as " + title if title }}? If so, I would be glad to talk. If not, whom should I ask?

        {{ sender }}

input_schema:
  type: object
  properties:
    email: {type: string, pattern: "@"}
    employees: {type: [integer, "null"], minimum: 0}
    website: {type: [string, "null"]}
    pitch: {type: string}
    profile: {type: object}
    again: {type: boolean}

tools:
  - rank_prospects
  - assess_prospect
  - draft_outreach
  - read_website
  - name: send_first_email
    needs_approval: settings.review
    # Atomic, so that of two runs for one person only one sends. Keep `per` equal to settings.rest.
    quota: {max: 1, per: 30d, by: args.to}
  - {name: send_follow_up, needs_approval: settings.review}
  - read_answer
  - book_meeting
  - {name: send_invitation, needs_approval: false}
  - log_sending
  - log_outcome
  - stop_contact
  - push_to_crm

playbook:
  function: "playbook:handle"
  on_divergence: escalate

# The outcome is one that a tool gave, and a meeting was really booked.
done_when: >-
  calls.exists(c, c.tool in ['stop_contact', 'rank_prospects', 'assess_prospect', 'log_sending', 'log_outcome']
  && c.ok && c.result.outcome == output.outcome)
  && (output.outcome != 'meeting' || calls.exists(c, c.tool == 'book_meeting' && c.ok))

memory: {scope: agent, share: [sales]}
limits: {tool_calls: 1100, model_calls: 12}     # a list announces up to 1,000 prospects
cancel_on: [email.unsubscribed, email.bounced]
triggers:
  - event: prospect.created
  - event: email.unsubscribed
  - event: email.bounced
