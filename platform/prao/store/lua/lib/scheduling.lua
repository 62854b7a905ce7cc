-- Where a run is between steps. A live run is in exactly one of four places:
--   offered  its next step has been published, and its ticket is in a lane
--   parked   behind its gate, until another run gives up a slot
--   leased   a worker has it, and `due` holds the lease's end
--   resting  until it is woken, or until the time that `due` holds. A run that waits for a worker with a
--            `need` is resting too
local due = fleet .. 'due'
local to_publish = {} -- the steps that the caller must publish

local function has_ended(status)
  return status == 'succeeded' or status == 'failed' or status == 'ignored' or status == 'cancelled'
end

local archive = fleet .. 'archive'

-- Returns whether the installation has an archive.
local function queue_for_archive(run)
  if call('EXISTS', archive) == 0 then return false end
  call('ZADD', archive .. ':queue', 'NX', stamp(now), run)
  return true
end

-- For a change to a run that may have ended, and so may have been archived.
local function amend(run)
  if call('HEXISTS', run, 'ended') == 0 then return end
  call('HINCRBY', run, 'amended', 1)
  queue_for_archive(run)
end

local function set_status(run, status)
  local old, home, created = unpack(call('HMGET', run, 'status', 'home', 'created'))
  if old == status then return end
  if old then call('ZREM', home .. 'runs:status:' .. old, run) end
  call('ZADD', home .. 'runs:status:' .. status, created, run)
  call('HSET', run, 'status', status)
  call('PUBLISH', run, status)
end

local function note(run, type, data)
  local phase = call('HGET', run, 'phase')
  call('RPUSH', run .. ':trace', '[' .. stamp(now) .. ',"' .. phase .. '","' .. type .. '",' .. data .. ']')
  call('PUBLISH', run .. ':trace', '')
end

-- The ticket is the time of the offer, so a lane is in the order in which the broker should deliver.
local function offer(run)
  local step = call('HMGET', run, 'tenant', 'id', 'seq', 'phase', 'agent', 'queue', 'priority')
  local lane = fleet .. 'lane:' .. step[6] .. ':' .. step[7]
  call('ZADD', lane, now, run)
  call('HSET', run, 'lane', lane)
  set_status(run, step[4] == 'perceive' and 'queued' or 'running')
  to_publish[#to_publish + 1] = step
end

-- For a step that may still have an earlier message on its way.
local function offer_again(run)
  call('HSET', run, 'offered_again', call('HGET', run, 'seq'))
  offer(run)
end

local function enter_gate(run)
  local gate, slots, priority, window, queue =
    unpack(call('HMGET', run, 'gate', 'slots', 'priority', 'window', 'queue'))
  if gate and call('SISMEMBER', gate, run) == 0 then
    if call('SCARD', gate) >= tonumber(slots) then
      call('ZADD', gate .. ':parked', priority * 4e9 + now, run)
      if window then call('ZADD', fleet .. 'backlog:' .. queue, now, run) end -- more workers would help it
      return set_status(run, 'queued')
    end
    call('SADD', gate, run)
  end
  offer(run)
end

local function unpark(run, gate)
  if call('ZREM', gate .. ':parked', run) == 0 then return end
  call('ZREM', fleet .. 'backlog:' .. call('HGET', run, 'queue'), run)
  offer(run)
end

local function leave_gate(run, gate)
  call('SREM', gate, run)
  while true do
    local first = call('ZRANGE', gate .. ':parked', 0, 0)[1]
    if not first or call('SCARD', gate) >= tonumber(call('HGET', first, 'slots')) then return end
    call('SADD', gate, first)
    unpark(first, gate)
  end
end

-- A run that is not resting needs no waking: its step sees the news when it claims, or when it commits.
local function wake(run)
  local resting, waiters, need = unpack(call('HMGET', run, 'resting', 'waiters', 'need'))
  if not resting then return end
  if need then
    call('ZREM', fleet .. 'need:' .. need, run)
    if call('EXISTS', fleet .. 'need:' .. need) == 0 then call('HDEL', fleet .. 'needs', need) end
  end
  if waiters then call('SREM', waiters, run) end
  call('HDEL', run, 'resting', 'waiters', 'waiting_for', 'interruptible', 'need')
  call('ZREM', due, run)
  enter_gate(run)
end

local function close_escalation(run, status)
  local id, home = unpack(call('HMGET', run, 'escalation', 'home'))
  if not id then return end
  file_as_closed(home, id, status)
  for update in string.gmatch(call('HGET', home .. 'escalation:' .. id, 'updates') or '', '[^\n]+') do
    call('ZADD', fleet .. 'notices', stamp(now), update)
  end
  call('ZREM', fleet .. 'escalated', run)
  call('HDEL', run, 'escalation')
end

local function request_cancel(run, why)
  local status, gate = unpack(call('HMGET', run, 'status', 'gate'))
  if not status or has_ended(status) then return end
  call('HSETNX', run, 'cancel', why)
  close_escalation(run, 'withdrawn')
  wake(run)
  -- Ending takes no slot.
  if gate then unpark(run, gate) end
end
