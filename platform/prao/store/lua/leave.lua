-- Gives a step back untouched: parked until a worker comes that has what it needs, or else for a moment.
-- uses: scheduling
-- given: run, token, waiting_for, and either after (seconds) or need {id, record}
local run, need = given.run, given.need
local holder, lane, gate = unpack(call('HMGET', run, 'lease', 'lane', 'gate'))
if holder ~= given.token then return { to_publish } end
call('ZREM', lane, run)
call('HDEL', run, 'lease')
call('HINCRBY', run, 'attempts', -1)
call('HINCRBY', run, 'seq', 1)
call('HSET', run, 'resting', 1, 'waiting_for', given.waiting_for)
if not need then
  call('ZADD', due, now + given.after, run)
  return { to_publish }
end

local tenant, agent, queue = unpack(call('HMGET', run, 'tenant', 'agent', 'queue'))
local id = redis.sha1hex(cjson.encode({ tenant, agent, queue, need.id }))
call('HSET', fleet .. 'needs', id, cjson.encode({ tenant, agent, queue, need.record }))
call('ZADD', fleet .. 'need:' .. id, now, run)
call('HSET', run, 'need', id)
call('ZREM', due, run)
if gate then leave_gate(run, gate) end
return { to_publish }
