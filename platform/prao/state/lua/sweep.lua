-- Handles what has come due: lapsed leases, timers, back-offs, escalations' deadlines and retention.
-- uses: scheduling, purging
-- given: limit, lease, expired (the answer that a lapsed escalation gives its run)
-- reply: hints, how many were due, the time, the timed triggers that are due with their scores, and how many notices are

-- After a gap in sweeping, such as a restart of Redis, live workers get a moment to renew their leases.
local swept, patient_until = unpack(call('HMGET', fleet .. 'sweeps', 'last', 'patient_until'))
patient_until = now - (swept or now) > given.lease / 2 and now + given.lease * 0.3 or tonumber(patient_until or 0)
call('HSET', fleet .. 'sweeps', 'last', now, 'patient_until', patient_until)

local runs = call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, given.limit)
for _, run in ipairs(runs) do
  local status, holder, escalation, parent = unpack(call('HMGET', run, 'status', 'lease', 'escalation', 'parent'))
  call('ZREM', due, run)
  if holder and now < patient_until then
    call('ZADD', due, patient_until, run)
  elseif holder then
    offer(run)
  elseif not has_ended(status) then
    if escalation then
      call('HSET', run, 'answer', given.expired)
      close_escalation(run, 'expired')
    end
    wake(run)
  elseif parent and call('EXISTS', parent) == 1 and not has_ended(call('HGET', parent, 'status')) then
    call('ZADD', due, now + 3600, run) -- its parent may not have read the result yet
  else
    purge(run)
  end
end
local timers = call('ZRANGEBYSCORE', fleet .. 'timers', '-inf', now, 'WITHSCORES')
return { hints, #runs, stamp(now), timers, call('ZCOUNT', fleet .. 'notices', '-inf', now) }
