# An invented queue depth, with one backlog.
files: [queue-depth.csv]
