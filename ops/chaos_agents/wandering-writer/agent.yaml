name: wandering-writer
description: The same, in a folder that is taken away and brought back.
extends: writer
