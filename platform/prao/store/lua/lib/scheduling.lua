-- Where a run is between steps. A live run is in exactly one of five places:
--   offered  its next step has been published, and its ticket is in a lane
--   ready    its next step waits for one of its tenant's tickets
--   parked   behind its gate, until another run gives up a slot
--   leased   a worker has it, and `due` holds the lease's end
--   resting  until it is woken, or until the time that `due` holds. A run with a `need` is resting too:
--            it waits for a worker that has its code, for a model, or for its agent to be resumed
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

-- Tenants take turns because each has only a few steps in the broker: its tickets. The rest of its steps are
-- `ready`, in the order of their priority, which rises by one level for each AGING seconds of waiting.
-- Priorities in the broker would let one tenant shut another out. So once two share a queue, all steps go in at
-- one priority, until the queue has run dry.
local AGING, LOWEST = 15, 9

local function takes_turns(queue)
  return call('EXISTS', fleet .. 'turns:' .. queue) == 1
end

local function has_ticket_for(queue, home, priority)
  local tickets = fleet .. 'tickets:' .. queue .. ':' .. home
  local ahead = takes_turns(queue) and call('ZCARD', tickets) or call('ZCOUNT', tickets, '-inf', priority)
  return ahead < 8 or ahead < 4 * call('ZCARD', fleet .. 'workers')
end

-- A ticket has the time of the offer, so a lane is in the order in which the broker should deliver.
local function publish(run)
  local step = call('HMGET', run, 'tenant', 'id', 'seq', 'phase', 'agent', 'queue', 'priority', 'home', 'lane')
  local last, home, queue = table.remove(step), table.remove(step), step[6]
  call('ZADD', fleet .. 'tickets:' .. queue .. ':' .. home, step[7], run)
  if takes_turns(queue) then step[7] = tostring(LOWEST) end
  local lane = fleet .. 'lane:' .. queue .. ':' .. step[7]
  if last and last ~= lane then call('ZREM', last, run) end
  call('ZADD', lane, now, run)
  call('HSET', run, 'lane', lane)
  to_publish[#to_publish + 1] = step
end

local function leave_ready(run, queue, home)
  local was_ready = call('ZREM', fleet .. 'ready:' .. queue .. ':' .. home, run) == 1
  if was_ready then call('ZREM', fleet .. 'backlog:' .. queue, run) end
  return was_ready
end

local function hand_out_tickets(queue, home)
  local ready, tenants = fleet .. 'ready:' .. queue .. ':' .. home, fleet .. 'tenants:' .. queue
  while true do
    local first = call('ZRANGE', ready, 0, 0)[1]
    if not first then break end
    local seq, ready_at, priority = unpack(call('HMGET', first, 'seq', 'ready', 'priority'))
    local is_current = seq and seq == ready_at -- a client of release 0.1 may have cancelled it
    if is_current and not has_ticket_for(queue, home, priority) then return end
    leave_ready(first, queue, home)
    if is_current then publish(first) end
  end
  if call('EXISTS', fleet .. 'tickets:' .. queue .. ':' .. home) == 0 then
    call('SREM', tenants, home)
    if call('EXISTS', tenants) == 0 then call('DEL', fleet .. 'turns:' .. queue) end
  end
end

-- Returns the time of the run's ticket, if it had one. The tenant's next step gets it.
local function return_ticket(run, lane)
  local ticket = lane and call('ZSCORE', lane, run)
  if not ticket then return end
  local queue, home = unpack(call('HMGET', run, 'queue', 'home'))
  call('ZREM', lane, run)
  call('ZREM', fleet .. 'tickets:' .. queue .. ':' .. home, run)
  hand_out_tickets(queue, home)
  return ticket
end

local function offer(run, at_once)
  local seq, phase, queue, priority, home = unpack(call('HMGET', run, 'seq', 'phase', 'queue', 'priority', 'home'))
  set_status(run, phase == 'perceive' and 'queued' or 'running')
  local tenants = fleet .. 'tenants:' .. queue
  if call('SADD', tenants, home) == 1 and call('SCARD', tenants) > 1 then call('SET', fleet .. 'turns:' .. queue, 1) end
  if at_once or has_ticket_for(queue, home, priority) then return publish(run) end
  call('HSET', run, 'ready', seq)
  call('ZADD', fleet .. 'ready:' .. queue .. ':' .. home, now + priority * AGING, run)
  call('ZADD', fleet .. 'backlog:' .. queue, now, run)
end

-- For a step that may still have an earlier message on its way.
local function offer_again(run)
  call('HSET', run, 'offered_again', call('HGET', run, 'seq'))
  offer(run, true)
end

-- A gate lets so many runs work at once. Those that wait are in `:parked`. At a gate that tenants share, each is
-- also in its tenant's own line, the tenants are in `:turns`, and its score in `:parked` is above IN_A_LINE.
local IN_A_LINE = 1e11

local function is_at_tenants_limit(gate, home, tenant_slots)
  return tenant_slots and call('SCARD', gate .. ':held:' .. home) >= tonumber(tenant_slots)
end

local function take_slot(run, gate, home, tenant_slots)
  call('SADD', gate, run)
  if tenant_slots then call('SADD', gate .. ':held:' .. home, run) end
end

local function join_turns(gate, home, only_if)
  local last = call('ZRANGE', gate .. ':turns', -1, -1, 'WITHSCORES')[2] or 0
  call('ZADD', gate .. ':turns', only_if, last + 1, home)
end

local function unpark(run, gate, at_once)
  if call('ZREM', gate .. ':parked', run) == 0 then return end
  local queue, home = unpack(call('HMGET', run, 'queue', 'home'))
  call('ZREM', gate .. ':parked:' .. home, run)
  call('ZREM', fleet .. 'backlog:' .. queue, run)
  offer(run, at_once)
end

local function next_at_gate(gate)
  local first, score = unpack(call('ZRANGE', gate .. ':parked', 0, 0, 'WITHSCORES'))
  if first and tonumber(score) < IN_A_LINE then return first end
  while true do
    local home = call('ZRANGE', gate .. ':turns', 0, 0)[1]
    if not home then return end
    first = call('ZRANGE', gate .. ':parked:' .. home, 0, 0)[1]
    if first and not call('ZSCORE', gate .. ':parked', first) then -- a worker of release 0.1 has let it in
      call('ZREM', gate .. ':parked:' .. home, first)
    elseif first and not is_at_tenants_limit(gate, home, call('HGET', first, 'tenant_slots')) then
      return first
    else
      call('ZREM', gate .. ':turns', home)
    end
  end
end

local function leave_gate(run, gate)
  call('SREM', gate, run)
  local own_home = call('HGET', run, 'home')
  if call('SREM', gate .. ':held:' .. own_home, run) == 1 and call('EXISTS', gate .. ':parked:' .. own_home) == 1 then
    join_turns(gate, own_home, 'NX')
  end
  while true do
    local first = next_at_gate(gate)
    if not first then return end
    local slots, tenant_slots, home = unpack(call('HMGET', first, 'slots', 'tenant_slots', 'home'))
    if call('SCARD', gate) >= tonumber(slots) then return end
    take_slot(first, gate, home, tenant_slots)
    unpark(first, gate)
    if call('EXISTS', gate .. ':turns') == 1 then join_turns(gate, home, 'XX') end
  end
end

-- Until the change that it waits for. `need` has an id, and a record that scheduling/parking.py reads.
local function park(run, need, waiting_for)
  local tenant, agent, queue, gate = unpack(call('HMGET', run, 'tenant', 'agent', 'queue', 'gate'))
  local id = redis.sha1hex(cjson.encode({ tenant, agent, queue, need.id }))
  call('HSET', fleet .. 'needs', id, cjson.encode({ tenant, agent, queue, need.record }))
  call('ZADD', fleet .. 'need:' .. id, now, run)
  call('HSET', run, 'resting', 1, 'waiting_for', waiting_for, 'need', id)
  call('ZREM', due, run)
  if gate and call('SISMEMBER', gate, run) == 1 then leave_gate(run, gate) end
end

local function is_paused(agent, tenant)
  local paused = call('HMGET', fleet .. 'paused', agent, agent .. ' ' .. tenant)
  return paused[1] or paused[2]
end

local function park_for_pause(run)
  local why = 'its agent, which is paused'
  set_status(run, call('HGET', run, 'phase') == 'perceive' and 'queued' or 'waiting')
  park(run, { id = 'paused', record = cjson.encode({ why = why, paused = true }) }, why)
end

local function enter_gate(run)
  local gate, slots, tenant_slots, priority, window, queue, home, agent, tenant, cancel = unpack(call(
    'HMGET', run, 'gate', 'slots', 'tenant_slots', 'priority', 'window', 'queue', 'home', 'agent', 'tenant', 'cancel'))
  if cancel then return offer(run, true) end -- ending takes no slot and no turn
  if is_paused(agent, tenant) then return park_for_pause(run) end
  if gate and call('SISMEMBER', gate, run) == 0 then
    if call('SCARD', gate) >= tonumber(slots) or is_at_tenants_limit(gate, home, tenant_slots) then
      call('ZADD', gate .. ':parked', window and now or IN_A_LINE + now, run)
      if window then
        call('ZADD', fleet .. 'backlog:' .. queue, now, run) -- more workers would help it
      else
        call('ZADD', gate .. ':parked:' .. home, now + priority * AGING, run)
        join_turns(gate, home, 'NX')
      end
      return set_status(run, 'queued')
    end
    take_slot(run, gate, home, tenant_slots)
  end
  offer(run)
end

-- A run that is not resting needs no waking: its step sees the news when it claims, or when it commits.
local function wake(run)
  local resting, waiters, need = unpack(call('HMGET', run, 'resting', 'waiters', 'need'))
  if not resting then return end
  if need then
    call('ZREM', fleet .. 'need:' .. need, run)
    if call('EXISTS', fleet .. 'need:' .. need) == 0 then call('HDEL', fleet .. 'needs', need) end
  end
  if waiters then
    call('SREM', waiters, run)
    if call('EXISTS', waiters) == 0 then call('DEL', waiters .. ':filtered') end
  end
  call('HDEL', run, 'resting', 'waiters', 'filter', 'waiting_for', 'interruptible', 'need')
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
  local status, gate, queue, home = unpack(call('HMGET', run, 'status', 'gate', 'queue', 'home'))
  if not status or has_ended(status) then return end
  call('HSETNX', run, 'cancel', why)
  close_escalation(run, 'withdrawn')
  wake(run)
  if gate then unpark(run, gate, true) end
  if leave_ready(run, queue, home) then offer(run, true) end
end
