-- Records how a try at a notice came out.
-- uses: scheduling
-- given: member; type and data, for the run's trace; and receipt (delivered), again (a delay) or neither
local notices, escalation = fleet .. 'notices', cjson.decode(given.member)[1]
if not call('ZSCORE', notices, given.member) then return end
if given.again then
  call('ZADD', notices, stamp(now + given.again), given.member)
else
  call('ZREM', notices, given.member)
end
local run, receipts = unpack(call('HMGET', escalation, 'run', 'notified'))
if not run then return end -- it was erased meanwhile
if given.receipt then call('HSET', escalation, 'notified', (receipts or '') .. given.receipt .. '\n') end
if given.data then note(run, given.type, given.data) end
