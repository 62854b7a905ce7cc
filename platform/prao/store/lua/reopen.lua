-- Readies restored runs for a fleet that has none of their messages and holds none of their leases.
-- uses: scheduling
-- given: for_backups, runs, went_on (the source may have taken them further)
for _, run in ipairs(given.runs) do
  local status, holder, lane, queue, home = unpack(call('HMGET', run, 'status', 'lease', 'lane', 'queue', 'home'))
  -- A failed run may have been retried there.
  if given.went_on and (status == 'failed' or not has_ended(status)) then
    call('HSET', run, 'restored', stamp(now))
  end
  local offered = (lane and call('ZREM', lane, run) == 1) or leave_ready(run, queue, home)
  call('ZREM', fleet .. 'tickets:' .. queue .. ':' .. home, run)
  if offered and not holder then call('HSET', run, 'resting', 1) end
  if offered or holder then call('ZADD', due, now, run) end
end
