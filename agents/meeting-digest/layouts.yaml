# What meeting tools put around the speech in their transcripts. Each is a regular expression for a whole line, in which
# NAME stands for a speaker and TIME for a time.

# A line of its own above what someone said. The first that fits is used.
headings:
  - 'NAME [-|\u2013] TIME'                  # Fireflies
  - '@?TIME [-|\u2013] NAME(?: \(.*\))?'    # Fathom, Gong
  - '\[?NAME\]?\s+TIME'                     # Teams, Otter, Zoom's saved captions

# The transcript proper begins here. Google Meet puts Gemini's notes above it, which would say everything twice.
starts:
  - '(?P<title>.+) [-\u2013] Transcript'

# Lines that nobody said.
not_speech:
  - '.{1,60} (?:started|stopped) transcription'                      # Teams
  - 'Replying to ".*"|Reacted to ".*|Removed an? \S+ reaction.*'     # Zoom's chat
  - '(?:Transcription|Meeting) ended after [\d:]+\W*'                # Google Meet
  - 'This editable transcript was computer generated.*'
  - 'Transcribed by https?://\S+'                                    # Otter
  - 'VIEW RECORDING - .*|SCREEN SHARING: .* - WATCH.*'               # Fathom

# The keys of a JSON record or the columns of a table, the likeliest first.
columns:
  text: [content, sentence, transcript, utterance]
  speaker: [speaker name, name, participant]
  start: [start time, timestamp, time]
