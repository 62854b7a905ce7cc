-- Stores a definition, and makes it current if it is new: an old worker that restarts changes nothing.
-- A retired agent stays retired, and only notes the version that it would come back with.
-- given: name, version, promote, timers (the first tick of each timed trigger)
-- blobs: the definition
-- reply: the version that is current
call('SADD', fleet .. 'names', given.name)
local new = call('HSETNX', fleet .. 'definitions', given.version, ARGV[4]) == 1
local retired = call('HEXISTS', fleet .. 'retired', given.name) == 1
local agents = fleet .. (retired and 'retired' or 'agents')
if new or given.promote or call('HEXISTS', agents, given.name) == 0 then
  call('HSET', agents, given.name, given.version)
  for timer, first in pairs(retired and {} or given.timers) do call('ZADD', fleet .. 'timers', 'NX', first, timer) end
end
return call('HGET', agents, given.name)
