-- Takes the lease on a run's next step, unless the message is stale or someone holds it.
-- given: run, seq, token, lease (seconds), unless_writing
-- reply: nil, or the time, the attempt, the fields below, and the conversation's messages
local run, due = given.run, fleet .. 'due'
local seq, holder, lane, attempts, messages, writing =
  unpack(call('HMGET', run, 'seq', 'lease', 'lane', 'attempts', 'messages', 'writing'))
if tonumber(seq) ~= given.seq or (writing and given.unless_writing) then return nil end

if holder ~= given.token then
  if holder and tonumber(call('ZSCORE', due, run) or 0) > now then return nil end
  attempts = (attempts or 0) + 1
  call('HSET', run, 'lease', given.token, 'attempts', attempts)
  call('ZADD', due, now + given.lease, run)
end

local ticket = lane and call('ZSCORE', lane, run)
if ticket then
  -- A client that cancels a run jumps the queue, which says nothing of the tickets before it.
  if not given.unless_writing then call('ZADD', fleet .. 'claimed', 'GT', ticket, lane) end
  call('ZREM', lane, run)
end

return {
  stamp(now),
  attempts,
  call('HMGET', run, 'format', 'state', 'signal', 'phase', 'since', 'answer', 'cancel', 'writing', 'restored', 'reply',
    'streamed'),
  messages and call('LRANGE', run .. ':messages', 0, -1) or {},
}
