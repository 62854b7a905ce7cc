-- Logs an event, wakes its waits, and starts and cancels the runs that it triggers.
-- uses: scheduling, starting
-- given: event
-- reply: hints, the event's id, the ids of the runs that it reached
local id, reached = log_event(given.event)
return { hints, id, reached }
