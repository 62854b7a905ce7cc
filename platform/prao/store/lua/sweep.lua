-- Handles what has come due: lapsed leases, timers, back-offs, escalations' deadlines and retention.
-- uses: scheduling, purging
-- given: limit, lease, expired (the answer that a lapsed escalation gives its run)
-- reply: the steps to publish, how many were due, the time, the timed triggers that are due with their scores, and how
--        many notices are, and events to sift

-- A gap in sweeping means that Redis may have been taking no writes, so workers get a whole lease to renew theirs.
local swept, patient_until = unpack(call('HMGET', fleet .. 'sweeps', 'last', 'patient_until'))
local real_time = now - ARGV[2]
local gap = real_time - (swept or real_time) > math.max(given.lease / 4, 0.75)
patient_until = gap and now + given.lease or tonumber(patient_until or 0)
call('HSET', fleet .. 'sweeps', 'last', stamp(real_time), 'patient_until', stamp(patient_until))

-- Ends early the leases of a process whose connection has been closed for a quarter of a lease, if it has not
-- renewed them since. `holders` has, for each process, since when it has been missing, or 0. A process's name
-- ends in the length of its leases.
local function find_dead()
  local holders, absence = fleet .. 'holders', given.lease / 4
  local known = call('HGETALL', holders)
  for place = 1, #known, 2 do
    local holder, since = known[place], tonumber(known[place + 1])
    local lease = tonumber(string.match(holder, '[^~]+$'))
    local listeners = redis.pcall('PUBSUB', 'NUMSUB', holders .. ':' .. holder)[2] -- an ACL may forbid it
    if listeners ~= 0 or now < patient_until then
      if since > 0 then call('HSET', holders, holder, 0) end
    elseif since == 0 then
      call('HSET', holders, holder, stamp(now))
    elseif now - since >= absence then
      for _, run in ipairs(call('ZRANGEBYSCORE', due, now, since + lease, 'LIMIT', 0, 5000)) do
        if string.find(call('HGET', run, 'lease') or '', holder .. '.', 1, true) == 1 then call('ZADD', due, now, run) end
      end
      call('HDEL', holders, holder)
    end
  end
end
-- Once for the whole fleet, however many workers sweep.
if call('SET', fleet .. 'holders:checked', 1, 'NX', 'PX', 200) then find_dead() end

local runs = call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, given.limit)
for _, run in ipairs(runs) do
  local status, holder, escalation, parent = unpack(call('HMGET', run, 'status', 'lease', 'escalation', 'parent'))
  call('ZREM', due, run)
  if holder and now < patient_until then
    call('ZADD', due, patient_until, run)
  elseif holder then
    offer_again(run)
  elseif not has_ended(status) then
    if escalation then
      call('HSET', run, 'answer', given.expired)
      close_escalation(run, 'expired')
    end
    wake(run)
  elseif parent and call('EXISTS', parent) == 1 and not has_ended(call('HGET', parent, 'status')) then
    call('ZADD', due, now + 3600, run) -- its parent may not have read the result yet
  elseif queue_for_archive(run) then
    call('HSET', run, 'expired', call('HGET', run, 'ended')) -- it is purged once it is seen to be there
  else
    purge(run)
  end
end
local timers = call('ZRANGEBYSCORE', fleet .. 'timers', '-inf', now, 'WITHSCORES')
return { to_publish, #runs, stamp(now), timers, call('ZCOUNT', fleet .. 'notices', '-inf', now),
  call('ZCOUNT', fleet .. 'sifting', '-inf', now) }
