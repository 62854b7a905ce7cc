-- Give one process the turn to compact, once a period has passed since the last turn or the first episode.
-- given: key, every
-- replies: 1 or 0
local last = tonumber(call('GET', given.key) or now)
if now - last < given.every then
  return 0
end
call('SET', given.key, stamp(now))
return 1
