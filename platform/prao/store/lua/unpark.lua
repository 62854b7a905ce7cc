-- Wakes the runs that have waited longest for one need.
-- uses: scheduling
-- given: need, limit
-- reply: the steps to publish
for _, run in ipairs(call('ZRANGE', fleet .. 'need:' .. given.need, 0, given.limit - 1)) do wake(run) end
return { to_publish }
