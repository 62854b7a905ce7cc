-- Notes what came of a worker's turn at the archive, and purges the expired runs that are now safe there.
-- uses: scheduling, purging
-- given: worker, and one of
--   id, erased, copied {run, ended, amended}, clear (no run is being passed over)
--   fault      one run could not be copied
--   down       why the archive could not be reached
--   leaving
local turn, queue = archive .. ':turn', archive .. ':queue'
-- Another worker may be able to reach it.
if (given.down or given.leaving) and call('GET', turn) == given.worker then call('DEL', turn) end
if call('EXISTS', archive) == 0 then return end
if given.down then call('HSET', archive, 'down', 1) end
if given.down or given.fault then call('HSET', archive, 'fault', given.down or given.fault) end
if not given.id or (call('HGET', archive, 'id') or given.id) ~= given.id then return end

call('HSET', archive, 'id', given.id, 'reached', stamp(now))
call('HDEL', archive, 'down')
if given.clear then call('HDEL', archive, 'fault') end
for _, run in ipairs(given.erased) do call('SREM', archive .. ':erased', run) end
for _, copied in ipairs(given.copied) do
  local run = copied[1]
  local ended, amended, expired = unpack(call('HMGET', run, 'ended', 'amended', 'expired'))
  -- A run that is live again is queued when it ends again.
  if not ended or (ended == copied[2] and tonumber(amended or 0) == copied[3]) then
    call('ZREM', queue, run)
    if ended and expired == ended then purge(run) end
  end
end
