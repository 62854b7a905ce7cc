-- Wakes those of these runs that still wait for an event in one log.
-- uses: scheduling
-- given: waiters, runs
-- reply: the steps to publish
for _, run in ipairs(given.runs) do
  if call('SISMEMBER', given.waiters, run) == 1 then wake(run) end
end
return { to_publish }
