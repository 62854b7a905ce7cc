name: reader
description: Reads an archive page by page, and makes a ruling now and then.
memory: false
tools: [read_page]
limits: {model_calls: 100000, tool_calls: 100000, tokens: 10000000000, time: 1d}
