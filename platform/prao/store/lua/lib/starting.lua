-- Beginning runs and logging events. Needs scheduling. scheduling/intake.py describes `job` and `event`.

local restored -- set by the commit of a restored run: what it starts may have run before, too

local function own(run, key, value)
  call('SET', key, value)
  call('SADD', run .. ':owns', key)
end

local function join_conversation(run, job)
  call('RPUSH', run .. ':messages', job.message)
  call('HINCRBY', run, 'messages', 1)
  call('HINCRBY', run, 'message_bytes', #job.message)
  local searched = call('HGET', run, 'search')
  if searched then call('HSET', run, 'search', searched .. ' ' .. job.words) end
  note(run, 'message', job.summary)
  if call('HEXISTS', run, 'interruptible') == 1 then
    close_escalation(run, 'withdrawn')
    wake(run)
  end
end

local function has_room(run, job)
  local count, bytes = unpack(call('HMGET', run, 'messages', 'message_bytes'))
  return tonumber(count or 0) < job.most.messages and (bytes or 0) + #job.message <= job.most.bytes
end

-- The list has the times at which the tenant's latest runs began, or will begin.
local function turn_to_begin(rate)
  local at = math.max(now, (call('LINDEX', rate.key, rate.max - 1) or -math.huge) + rate.per)
  call('LPUSH', rate.key, stamp(at))
  call('LTRIM', rate.key, 0, rate.max - 1)
  call('EXPIRE', rate.key, math.ceil(at - now + rate.per))
  return at
end

local function create(job, since)
  local run = job.run
  call('HSET', run, 'created', stamp(now), 'since', stamp(since), 'seq', 0, 'phase', 'perceive', unpack(job.fields))
  for _, index in ipairs(job.indexes) do call('ZADD', job.home .. index, stamp(now), run) end
  if job.live then call('SADD', job.live, run) end
  if job.talk then call('SET', job.talk, run) end
  if job.parent then
    call('SADD', job.parent .. ':awaited', run)
    call('RPUSH', job.parent .. ':children', job.id)
  end
  if job.undoes and call('EXISTS', job.undoes) == 1 then
    call('HSET', job.undoes, 'undone_by', job.id)
    amend(job.undoes)
  end
  call('SADD', fleet .. 'queues', job.queue)
  call('SADD', fleet .. 'tenants', job.home)
  note(run, 'submitted', job.summary)
  local begins = job.rate and turn_to_begin(job.rate) or now
  if begins <= now then return enter_gate(run) end
  call('HSET', run, 'resting', 1, 'waiting_for', job.rate.waiting_for)
  call('ZADD', due, begins, run)
  set_status(run, 'queued')
end

-- Returns what became of the job (created, joined, repeated, conflict or full), and the key of its run.
local function start_run(job, since)
  if call('EXISTS', job.run) == 1 then return 'repeated', job.run end
  local aliased = call('GET', job.alias)
  if aliased then return 'repeated', aliased end

  local first = job.key and call('GET', job.key)
  if first then
    local fingerprint, run = string.match(first, '(%S+) (%S+)')
    if fingerprint ~= job.fingerprint then return 'conflict', run end
    if given.keep_alias then own(run, job.alias, run) end
    return 'repeated', run
  end

  local outcome, run = 'joined', job.talk and call('GET', job.talk)
  local joins = run and call('HEXISTS', run, 'cancel') == 0
  if joins and not has_room(run, job) then
    -- A sender can be refused. A job that an event has triggered cannot, so it begins the next run.
    if given.job then return 'full', run end
    joins = false
  end
  if joins then
    join_conversation(run, job)
    own(run, job.alias, run)
  else
    outcome, run = 'created', job.run
    create(job, since or now)
  end
  if restored then call('HSET', run, 'restored', restored) end
  if job.callback then call('SADD', run .. ':callbacks', job.callback) end
  if job.key then own(run, job.key, job.fingerprint .. ' ' .. run) end
  return outcome, run
end

-- Returns the event's id (the first one's, for a duplicate), and the ids of the runs that it reached.
local function log_event(event)
  local first = event.key and call('GET', event.key)
  if first then return first, {} end
  if call('EXISTS', event.record) == 1 then return event.id, {} end
  if event.key then call('SET', event.key, event.id, 'EX', event.keep) end
  call('SET', event.record, event.body, 'EX', event.keep)

  -- Strictly rising, because a wait remembers how far it has read by this score.
  local newest = call('ZRANGE', event.logs[1], -1, -1, 'WITHSCORES')[2]
  local at = math.max(now, (newest or 0) + 2e-6)
  for _, log in ipairs(event.logs) do
    call('ZADD', log, stamp(at), event.id)
    call('ZREMRANGEBYSCORE', log, '-inf', now - event.keep)
    call('EXPIRE', log, event.keep)
    if call('EXISTS', log .. ':waiters:filtered') == 1 then -- see scheduling/sifting.py
      call('ZADD', fleet .. 'sifting', now, log .. ' ' .. event.record)
    else
      for _, run in ipairs(call('SMEMBERS', log .. ':waiters')) do wake(run) end
    end
  end
  if event.subject_keys then
    call('ZADD', event.subject_keys, stamp(at), event.record, stamp(at), event.logs[2])
    call('ZREMRANGEBYSCORE', event.subject_keys, '-inf', now - event.keep)
    call('EXPIRE', event.subject_keys, event.keep)
  end

  for _, live in ipairs(event.cancels) do
    for _, run in ipairs(call('SMEMBERS', live)) do request_cancel(run, event.why) end
  end
  local reached = {}
  for _, job in ipairs(event.jobs) do
    local _, run = start_run(job, at)
    reached[#reached + 1] = call('HGET', run, 'id')
  end
  return event.id, reached
end
