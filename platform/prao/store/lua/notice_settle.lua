-- Records how a try at a notice came out.
-- uses: scheduling
-- given: member; type and data, for the run's trace; and receipt (delivered), again (a delay) or neither;
--   update, a notice that is to follow this one once its escalation has closed
local notices, about = fleet .. 'notices', cjson.decode(given.member)[1]
if not call('ZSCORE', notices, given.member) then return end
if given.again then
  call('ZADD', notices, stamp(now + given.again), given.member)
else
  call('ZREM', notices, given.member)
end
local run, status, receipts, updates = unpack(call('HMGET', about, 'run', 'status', 'notified', 'updates'))
if not run then return end -- it was erased meanwhile
if given.receipt then call('HSET', about, 'notified', (receipts or '') .. given.receipt .. '\n') end
if given.update and status == 'open' then
  call('HSET', about, 'updates', (updates or '') .. given.update .. '\n')
elseif given.update then -- it closed while this notice was on its way
  call('ZADD', notices, stamp(now), given.update)
end
if given.data then note(run, given.type, given.data) end
