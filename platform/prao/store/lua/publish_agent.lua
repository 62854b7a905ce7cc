-- Stores a definition, and makes it current if it is new: an old worker that restarts changes nothing.
-- given: name, version, promote, timers (the first tick of each timed trigger)
-- blobs: the definition
-- reply: the version that is current
call('SADD', fleet .. 'names', given.name)
local new = call('HSETNX', fleet .. 'definitions', given.version, ARGV[4]) == 1
if new or given.promote or call('HEXISTS', fleet .. 'agents', given.name) == 0 then
  call('HSET', fleet .. 'agents', given.name, given.version)
  for timer, first in pairs(given.timers) do call('ZADD', fleet .. 'timers', 'NX', first, timer) end
end
return call('HGET', fleet .. 'agents', given.name)
