name: task-writer
description: The same, where the last write is a task of another Celery app.
extends: writer
tools:
  - {name: keyed, needs_approval: false}
  - {name: checkable, needs_approval: false}
  - name: blind
    task: blind
    queue: depot
    effect: irreversible
    needs_approval: false
    description: The service offers neither.
    parameters: {type: object, properties: {job: {type: integer}}}
    timeout: 15s
