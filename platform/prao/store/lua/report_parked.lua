-- Puts one entry in a tenant's inbox for all of an agent's parked runs or, with no record, takes it out.
-- given: group, home, id, and for a new entry format, record, rank, run (which it expires with), commands
local reports, key = fleet .. 'need-reports', given.home .. 'escalation:' .. given.id
if given.record then
  if call('EXISTS', given.run) == 0 or call('HSETNX', reports, given.group, given.id) == 0 then return end
  call('HSET', key, 'format', given.format, 'status', 'open', 'record', given.record)
  call('SADD', given.run .. ':owns', key)
  call('ZADD', given.home .. 'inbox', given.rank, given.id)
  call('ZADD', fleet .. 'escalated', now, key)
  run_all(given.commands)
elseif call('HGET', reports, given.group) == given.id then
  call('HDEL', reports, given.group)
  call('ZREM', given.home .. 'inbox', given.id)
  call('ZREM', fleet .. 'escalated', key)
  if call('HGET', key, 'status') == 'open' then file_as_closed(given.home, given.id, 'withdrawn') end
end
