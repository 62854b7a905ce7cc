-- Takes one notice that is due, for the length of a lease. Drops those that are no longer wanted.
-- given: lease
-- reply: the member and the number of this attempt, or nothing
local notices = fleet .. 'notices'
while true do
  local member = call('ZRANGEBYSCORE', notices, '-inf', stamp(now), 'LIMIT', 0, 1)[1]
  if not member then return false end
  local about, _, _, _, number, kind, user = unpack(cjson.decode(member))
  local status = call('HGET', about, 'status')
  if status == 'open' or (status and kind == 'update') then
    call('ZADD', notices, stamp(now + given.lease), member)
    return { member, call('HINCRBY', about, 'attempts:' .. number .. (kind or '') .. (user or ''), 1) }
  end
  call('ZREM', notices, member)
end
