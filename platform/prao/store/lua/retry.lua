-- Takes a failed run up again. To start over, it may also be escalated or parked.
-- uses: scheduling
-- given: run, resolution, format (only for a run that is to start over, which an older worker would not see)
-- reply: the steps to publish, and retried, busy (its conversation has another live run) or the status that is in the way
local run = given.run
local status, answer, live, talk, parent, home, escalation, need =
  unpack(call('HMGET', run, 'status', 'answer', 'live', 'talk', 'parent', 'home', 'escalation', 'need'))
local stopped = given.format and (escalation or need)
if status ~= 'failed' and not stopped then return { to_publish, answer == given.resolution and 'retried' or status } end
if status == 'failed' then
  if talk and call('SETNX', talk, run) == 0 then return { to_publish, 'busy' } end
  if live then call('SADD', live, run) end
  if parent and call('EXISTS', parent .. ':awaited') == 1 then call('SADD', parent .. ':awaited', run) end
  -- In its agent's figures, a run counts once, as it ends last.
  local day = call('HGET', run, 'failed_in')
  if day and call('EXISTS', home .. day) == 1 then call('HINCRBYFLOAT', home .. day, 'failed', -1) end
  call('HDEL', run, 'ended', 'failed_in')
elseif escalation then
  call('HSET', home .. 'escalation:' .. escalation, 'resolution', given.resolution)
  close_escalation(run, 'resolved')
end
if given.format then call('HSET', run, 'format', given.format) end
call('HSET', run, 'answer', given.resolution, 'resting', 1)
wake(run)
return { to_publish, 'retried' }
