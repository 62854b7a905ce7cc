-- Forgets the archive, and lets some of the runs that waited for it expire.
-- uses: scheduling
-- reply: how many
call('DEL', archive, archive .. ':turn', archive .. ':erased')
local runs = call('ZRANGE', archive .. ':queue', 0, 499)
for _, run in ipairs(runs) do
  call('ZREM', archive .. ':queue', run)
  if call('HEXISTS', run, 'ended') == 1 then call('ZADD', due, 'NX', now, run) end
end
return #runs
