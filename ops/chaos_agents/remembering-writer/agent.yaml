name: remembering-writer
description: The same, recording an episode for each write.
extends: writer
memory: true
