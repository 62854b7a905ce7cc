-- Fires a timed trigger once, however many workers find it due.
-- uses: scheduling, starting
-- given: timer, was (the score that the caller saw), again (absent if the trigger is gone), overlap,
--        jobs (each with `item`, which names it from tick to tick)
-- reply: the steps to publish
local timers, latest = fleet .. 'timers', fleet .. 'timer:' .. given.timer
if call('ZSCORE', timers, given.timer) ~= given.was then return { to_publish } end
if not given.again then
  call('ZREM', timers, given.timer)
  call('DEL', latest)
  return { to_publish }
end

call('ZADD', timers, given.again, given.timer)
for _, job in ipairs(given.jobs) do
  local last = call('HGET', latest, job.item)
  local status = last and call('HGET', last, 'status')
  if given.overlap or not status or has_ended(status) then
    local _, run = start_run(job)
    call('HSET', latest, job.item, run)
  end
end
return { to_publish }
