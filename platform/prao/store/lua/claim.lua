-- Takes the lease on a run's next step, unless the message is stale or someone holds it.
-- given: run, seq, token, lease (seconds), worker, cancelling (the caller is a client that means to end the run),
--        known {created, messages} (how many of the conversation's messages the caller has already)
-- reply: nil, or the time, the attempt, the fields below, and the messages that the caller lacks
local run, due = given.run, fleet .. 'due'
local seq, holder, lane, attempts, messages, writing, created, again =
  unpack(call('HMGET', run, 'seq', 'lease', 'lane', 'attempts', 'messages', 'writing', 'created', 'offered_again'))
if tonumber(seq) ~= given.seq or (writing and given.cancelling) then return nil end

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
  if ends and not (given.cancelling and tonumber(ends) <= now) then return nil end
  if must_wait_its_turn() then
    call('ZADD', due, now + given.lease / 20, run)
    call('ZREM', lane, run)
    return nil
  end
  attempts = (attempts or 0) + 1
  call('HSET', run, 'lease', given.token, 'attempts', attempts)
  call('ZADD', due, now + given.lease, run)
end

local ticket = lane and call('ZSCORE', lane, run)
if ticket then
  -- This says that the broker has passed the ticket, unless the caller has jumped the queue, or may hold an
  -- earlier message for the same step.
  if not (given.cancelling or again == seq) then call('ZADD', fleet .. 'claimed', 'GT', ticket, lane) end
  call('ZREM', lane, run)
end

local known = given.known and given.known.created == created and given.known.messages or 0
return {
  stamp(now),
  attempts,
  call('HMGET', run, 'format', 'state', 'signal', 'phase', 'since', 'answer', 'cancel', 'writing', 'restored', 'reply',
    'streamed', 'owed', 'created'),
  messages and call('LRANGE', run .. ':messages', known, -1) or {},
}
