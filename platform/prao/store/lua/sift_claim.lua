-- Takes events that wait to be sifted, for the length of a lease.
-- given: lease
-- reply: each as its log's key and its record's
local sifting = fleet .. 'sifting'
local taken = call('ZRANGEBYSCORE', sifting, '-inf', now, 'LIMIT', 0, 50)
for _, each in ipairs(taken) do call('ZADD', sifting, now + given.lease, each) end
return taken
