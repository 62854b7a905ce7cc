-- Takes one notice that is due, for the length of a lease. Drops those whose escalation has closed.
-- given: lease
-- reply: the member and the number of this attempt, or nothing
local notices = fleet .. 'notices'
while true do
  local member = call('ZRANGEBYSCORE', notices, '-inf', stamp(now), 'LIMIT', 0, 1)[1]
  if not member then return false end
  local escalation, _, _, _, number = unpack(cjson.decode(member))
  if call('HGET', escalation, 'status') == 'open' then
    call('ZADD', notices, stamp(now + given.lease), member)
    return { member, call('HINCRBY', escalation, 'attempts:' .. number, 1) }
  end
  call('ZREM', notices, member)
end
