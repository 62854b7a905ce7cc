name: remembering
description: The same job, recording an episode for each action.
extends: plain
memory: true
