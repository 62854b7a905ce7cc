-- Asks a run to stop. Its next step, or the caller, then ends it.
-- uses: scheduling
-- given: run, why
-- reply: the steps to publish, the run's seq if it is still live
request_cancel(given.run, given.why)
local status, seq = unpack(call('HMGET', given.run, 'status', 'seq'))
return { to_publish, status and not has_ended(status) and seq }
