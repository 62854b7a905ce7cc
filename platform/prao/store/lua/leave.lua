-- Gives a step back untouched: parked until a worker comes that has what it needs, or else for a moment.
-- uses: scheduling
-- given: run, token, waiting_for, and either after (seconds) or need {id, record}
local run, need = given.run, given.need
local holder, lane = unpack(call('HMGET', run, 'lease', 'lane'))
if holder ~= given.token then return { to_publish } end
return_ticket(run, lane)
call('HDEL', run, 'lease')
call('HINCRBY', run, 'attempts', -1)
call('HINCRBY', run, 'seq', 1)
if need then
  park(run, need, given.waiting_for)
else
  call('HSET', run, 'resting', 1, 'waiting_for', given.waiting_for)
  call('ZADD', due, now + given.after, run)
end
return { to_publish }
