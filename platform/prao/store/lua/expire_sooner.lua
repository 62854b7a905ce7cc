-- Brings forward the purge of runs that ended under a longer retention.
-- uses: scheduling
-- given: cursor, keep (seconds)
-- reply: the next cursor
local cursor, found = unpack(call('ZSCAN', due, given.cursor, 'COUNT', 200))
for place = 1, #found, 2 do
  local ended = call('HGET', found[place], 'ended')
  if ended then call('ZADD', due, 'LT', ended + given.keep, found[place]) end
end
return cursor
