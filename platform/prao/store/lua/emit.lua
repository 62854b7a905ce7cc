-- Logs an event, wakes its waits, and starts and cancels the runs that it triggers.
-- uses: scheduling, starting
-- given: event
-- reply: the steps to publish, the event's id, the ids of the runs that it reached
local id, reached = log_event(given.event)
return { to_publish, id, reached }
