-- Takes a failed run up again.
-- uses: scheduling
-- given: run, resolution
-- reply: the steps to publish, and retried, busy (its conversation has another live run) or the status that is in the way
local run = given.run
local status, answer, live, talk, parent = unpack(call('HMGET', run, 'status', 'answer', 'live', 'talk', 'parent'))
if status ~= 'failed' then return { to_publish, answer == given.resolution and 'retried' or status } end
if talk and call('SETNX', talk, run) == 0 then return { to_publish, 'busy' } end
if live then call('SADD', live, run) end
if parent and call('EXISTS', parent .. ':awaited') == 1 then call('SADD', parent .. ':awaited', run) end
-- In its agent's figures, a run counts once, as it ends last.
local home, day = unpack(call('HMGET', run, 'home', 'failed_in'))
if day and call('EXISTS', home .. day) == 1 then call('HINCRBYFLOAT', home .. day, 'failed', -1) end
call('HDEL', run, 'ended', 'failed_in')
call('HSET', run, 'answer', given.resolution, 'resting', 1)
wake(run)
return { to_publish, 'retried' }
