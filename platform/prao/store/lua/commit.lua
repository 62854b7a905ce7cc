-- Writes all that a step came to, if its worker still holds the lease.
-- uses: scheduling, starting, continuations, quotas
-- given: run, token, format, phase, priority, queue, commands, released, files, jobs, events,
--        owed (how many bytes of that field the step has counted), and what comes next:
--   (nothing)                              the next step is offered at once
--   keep {token, lease, queues, messages}  the same, but this worker takes it if nothing more urgent waits
--   rest {status, waiting_for, till, interruptible, log, after, filter, children, effects, escalation}
--   ending {status, keep}
--   messages, unsettled                    what the step took to be true when it chose to rest or end
-- blobs: the run's state, then the files' contents
-- reply: the steps to publish, and committed, stale (the lease is lost), moved (choose again; nothing was written)
--        or kept, with the time and the next seq
local run, rest, ending, keep = given.run, given.rest, given.ending, given.keep
local holder, last, lane, gate, window, cancel, messages, seq, owed, agent, tenant, queue, status = unpack(call(
  'HMGET', run, 'lease', 'committed', 'lane', 'gate', 'window', 'cancel', 'messages', 'seq', 'owed', 'agent', 'tenant',
  'queue', 'status'))
if keep and holder == keep.token then return { to_publish, 'kept', stamp(now), tonumber(seq) } end
if holder ~= given.token then return { to_publish, last == given.token and 'committed' or 'stale' } end

-- A child that is retried after it has woken its parent, and before it is heard, is awaited again.
local function awaits_children()
  if call('EXISTS', run .. ':awaited') == 1 then return true end
  for _, id in ipairs(call('LRANGE', run .. ':children', 0, -1)) do
    local child = call('HGET', run, 'home') .. 'run:' .. id
    local status = call('HGET', child, 'status')
    if status and not has_ended(status) then call('SADD', run .. ':awaited', child) end
  end
  return call('EXISTS', run .. ':awaited') == 1
end

local function news_came()
  if cancel then return rest or (ending and ending.status ~= 'cancelled') end
  if given.messages and tonumber(messages or 0) > given.messages then return true end
  if given.unsettled and call('HEXISTS', run .. ':effects', given.unsettled) == 1 then return true end
  if not rest then return false end
  for _, name in ipairs(rest.effects or {}) do
    if call('HEXISTS', run .. ':effects', name) == 1 then return true end
  end
  if rest.log and call('ZCOUNT', rest.log, '(' .. rest.after, '+inf') > 0 then return true end
  return rest.children and not given.jobs and not awaits_children()
end
if news_came() then return { to_publish, 'moved' } end

-- A notice for each callback_url, about a hash of its own. inbox/notices.py reads both.
local function call_back(type)
  for number, url in ipairs(call('SMEMBERS', run .. ':callbacks')) do
    local id, tenant, seq = unpack(call('HMGET', run, 'id', 'tenant', 'seq'))
    local key = run .. ':callback:' .. seq .. ':' .. number
    call('HSET', key, 'status', 'open', 'run', run, 'url', url, 'type', type, 'at', stamp(now))
    call('SADD', run .. ':owns', key)
    local about = { key, id, tenant ~= '' and tenant or cjson.null, '', number, 'callback' }
    call('ZADD', fleet .. 'notices', stamp(now), cjson.encode(about))
  end
end

local function begin_rest()
  call('HSET', run, 'resting', 1, 'waiting_for', rest.waiting_for)
  if rest.interruptible then call('HSET', run, 'interruptible', 1) end
  if rest.till then call('ZADD', due, rest.till, run) end
  if rest.log then
    call('SADD', rest.log .. ':waiters', run)
    call('HSET', run, 'waiters', rest.log .. ':waiters')
    if rest.filter then -- with its seq, since a worker of release 0.1 would leave it standing
      call('HSET', run, 'filter', call('HGET', run, 'seq') .. ' ' .. rest.filter)
      call('SET', rest.log .. ':waiters:filtered', 1)
    end
  end
  if rest.escalation then
    call('HSET', run, 'escalation', rest.escalation)
    call('ZADD', fleet .. 'escalated', now, run)
    call_back('run.escalated')
  end
  set_status(run, rest.status)
end

local function end_run()
  local live, talk, parent = unpack(call('HMGET', run, 'live', 'talk', 'parent'))
  call('HSET', run, 'ended', stamp(now))
  call('HDEL', run, 'cancel')
  call('ZADD', due, now + ending.keep, run)
  set_status(run, ending.status)
  queue_for_archive(run)
  call_back('run.ended')
  release_continuations(run)
  if live then call('SREM', live, run) end
  if talk and call('GET', talk) == run then call('DEL', talk) end
  for _, child in ipairs(call('SMEMBERS', run .. ':awaited')) do request_cancel(child, 'Its parent ended.') end
  if parent and call('SREM', parent .. ':awaited', run) == 1 and call('EXISTS', parent .. ':awaited') == 0 then
    wake(parent)
  end
end

-- The worker knows all that a claim would tell it, unless something has come in during the step.
local function may_keep()
  if cancel or (owed or '') ~= '' or tonumber(messages or 0) ~= keep.messages then return false end
  if not keep.queues[given.queue or queue] or is_paused(agent, tenant) then return false end
  if gate and not window and call('SISMEMBER', gate, run) == 0 then return false end
  local more_urgent = {}
  for level = 0, given.priority - 1 do more_urgent[level + 1] = fleet .. 'lane:' .. (given.queue or queue) .. ':' .. level end
  return #more_urgent == 0 or call('EXISTS', unpack(more_urgent)) == 0
end

keep = keep and may_keep() and keep
local fields = { 'state', ARGV[4], 'phase', given.phase, 'priority', given.priority, 'committed', given.token,
  'format', given.format, 'seq', seq + 1 }
if keep then
  call('HSET', run, 'lease', keep.token, 'attempts', 1, unpack(fields))
  call('HDEL', run, 'answer', 'writing', 'window', 'reply', 'streamed', 'lane')
  call('ZADD', due, now + keep.lease, run)
else
  call('HSET', run, unpack(fields))
  call('HDEL', run, 'lease', 'attempts', 'answer', 'writing', 'window', 'reply', 'streamed')
  call('ZREM', due, run)
end
if given.owed then call('HSET', run, 'owed', string.sub(owed, given.owed + 1)) end
return_ticket(run, lane) -- there if the sweeper gave up on this worker, and no other has claimed yet
run_all(given.commands)
for _, share in ipairs(given.released or {}) do give_back(unpack(share)) end
for i, name in ipairs(given.files or {}) do call('HSET', run .. ':files', name, ARGV[4 + i]) end

-- A run keeps its slot through a back-off, so that a service that asks for patience gets it.
if gate and (window or ending or (rest and rest.status ~= 'running')) then leave_gate(run, gate) end
if window then call('HDEL', run, 'gate', 'slots') end

if given.queue then
  call('HSET', run, 'queue', given.queue)
  call('SADD', fleet .. 'queues', given.queue)
end

if keep then
  if status ~= 'running' then set_status(run, 'running') end
  call('PUBLISH', run .. ':trace', '')
  return { to_publish, 'kept', stamp(now), seq + 1 }
end

if ending then end_run() elseif rest then begin_rest() else enter_gate(run) end
restored = (given.jobs or given.events) and call('HGET', run, 'restored')
for _, job in ipairs(given.jobs or {}) do
  local _, started = start_run(job)
  for _, name in ipairs(job.carried or {}) do
    local content = call('HGET', run .. ':files', name)
    if content then call('HSET', started .. ':files', name, content) end
  end
end
for _, event in ipairs(given.events or {}) do log_event(event) end
call('PUBLISH', run .. ':trace', '')
return { to_publish, 'committed' }
