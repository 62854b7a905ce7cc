-- Extends the leases that a process still holds.
-- given: leases (run key by token), lease (seconds)
for token, run in pairs(given.leases) do
  if call('HGET', run, 'lease') == token then call('ZADD', fleet .. 'due', now + given.lease, run) end
end
