-- Takes the lease on a run's next step, unless the message is stale or someone holds it.
-- uses: scheduling
-- given: run, seq, token, lease (seconds), worker, cancelling (the caller is a client that means to end the run),
--        known {created, messages} (how many of the conversation's messages the caller has already)
-- reply: the steps to publish and then, if it is claimed, the time, the attempt, the fields below, and the messages that the caller lacks
local run = given.run
local seq, holder, lane, attempts, messages, writing, created, again, agent, tenant, cancel, resting = unpack(call(
  'HMGET', run, 'seq', 'lease', 'lane', 'attempts', 'messages', 'writing', 'created', 'offered_again', 'agent', 'tenant',
  'cancel', 'resting'))
if tonumber(seq) ~= given.seq or resting or (writing and given.cancelling) then return { to_publish } end

-- A step that was under way at two lapses may be what kills its workers. A worker tries only one such step at
-- a time, so that the others do not get the blame.
local function must_wait_its_turn()
  if given.cancelling or tonumber(attempts or 0) ~= 2 then return false end
  local slot = fleet .. 'suspect:' .. given.worker
  local other, token = string.match(call('GET', slot) or '', '(%S+) (%S+)')
  if other and other ~= run and call('HGET', other, 'lease') == token then return true end
  call('SET', slot, run .. ' ' .. given.token, 'EX', 86400)
  return false
end

if holder ~= given.token then
  -- Only the sweeper says that a lease has lapsed, since it knows whether Redis was taking renewals.
  local ends = holder and call('ZSCORE', due, run)
  if ends and not (given.cancelling and tonumber(ends) <= now) then return { to_publish } end
  if not cancel and is_paused(agent, tenant) then
    return_ticket(run, lane)
    call('HDEL', run, 'lease')
    call('HINCRBY', run, 'seq', 1)
    park_for_pause(run)
    return { to_publish }
  end
  if must_wait_its_turn() then
    call('ZADD', due, now + given.lease / 20, run)
    return_ticket(run, lane)
    return { to_publish }
  end
  attempts = (attempts or 0) + 1
  call('HSET', run, 'lease', given.token, 'attempts', attempts)
  call('ZADD', due, now + given.lease, run)
end

-- This says that the broker has passed the ticket, unless the caller has jumped the queue, or may hold an
-- earlier message for the same step.
local ticket = return_ticket(run, lane)
if ticket and not (given.cancelling or again == seq) then call('ZADD', fleet .. 'claimed', 'GT', ticket, lane) end

local known = given.known and given.known.created == created and given.known.messages or 0
return {
  to_publish,
  stamp(now),
  attempts,
  call('HMGET', run, 'format', 'state', 'signal', 'phase', 'since', 'answer', 'cancel', 'writing', 'restored', 'reply',
    'streamed', 'owed', 'created'),
  messages and call('LRANGE', run .. ':messages', known, -1) or {},
}
