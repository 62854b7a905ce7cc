-- Gives one worker at a time the archive's work. archive/archiver.py describes it.
-- uses: scheduling
-- given: worker, lease, limit
-- reply: nothing if it is another's turn; or the archive's id, 1 if older runs are still being queued, the runs
--        that were erased, and the first of the queue
local turn = archive .. ':turn'
if (call('GET', turn) or given.worker) ~= given.worker then return false end
call('SET', turn, given.worker, 'PX', math.ceil(given.lease * 1000))
call('HSETNX', archive, 'reached', stamp(now))

-- Runs that ended before there was an archive are all in `due`, for their purge.
local id, scanned = unpack(call('HMGET', archive, 'id', 'scanned'))
if scanned ~= 'all' and call('ZCARD', archive .. ':queue') < 10 * given.limit then
  local cursor, found = unpack(call('ZSCAN', due, scanned or 0, 'COUNT', 200))
  for place = 1, #found, 2 do
    if call('HEXISTS', found[place], 'ended') == 1 then queue_for_archive(found[place]) end
  end
  scanned = cursor == '0' and 'all' or cursor
  call('HSET', archive, 'scanned', scanned)
end
return {
  id,
  scanned ~= 'all' and 1 or 0,
  call('SRANDMEMBER', archive .. ':erased', 200),
  call('ZRANGE', archive .. ':queue', 0, given.limit - 1),
}
