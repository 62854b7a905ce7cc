-- One model's circuit breaker, which the whole fleet shares. scheduling/breakers.py describes its record.
-- given: model, event (admit, failed, answered or renewed), and for a failure why, after and trips
-- reply: 1 if the model may be called, which for an open breaker is the probe
local FAILURES, FORGET_AFTER, PROBE_EVERY = 5, 600, 30
local breakers = fleet .. 'breakers'
local stored = call('HGET', breakers, given.model)
if not stored and given.event ~= 'failed' then return 1 end
local it = stored and cjson.decode(stored) or {}

if given.event == 'admit' then
  if not it.opened then return 1 end
  if now < it.probe_at then return 0 end
  it.probe_at, it.probes = now + PROBE_EVERY, it.probes + 1 -- in case the probe hangs
elseif given.event == 'answered' then
  it = { closed = it.opened and now or it.closed }
  if (it.closed or 0) < now - FORGET_AFTER then
    call('HDEL', breakers, given.model)
    return 1
  end
elseif given.event == 'renewed' then
  if it.opened then it.opened, it.probe_at = now, now end
else
  it.failures = (now - (it.failed or 0) < FORGET_AFTER and it.failures or 0) + 1
  it.failed, it.why = now, given.why
  if it.opened or given.trips or it.failures >= FAILURES then
    it.opened, it.probes, it.closed = it.opened or now, it.probes or 0, nil
    it.probe_at = now + math.max(math.min(given.after or 0, 3600), math.min(2 ^ it.probes, PROBE_EVERY))
  end
end
call('HSET', breakers, given.model, cjson.encode(it))
return (given.event == 'admit' or not it.opened) and 1 or 0
