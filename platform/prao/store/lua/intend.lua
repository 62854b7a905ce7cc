-- Records that a write is about to be made, and reserves its share of a quota in the same breath.
-- uses: scheduling, quotas
-- given: run, token, call, intent (absent for a read), trace, audit, messages, quota {bucket, also, share, amount, limit, per}
-- reply: go, stale, interrupted (by a cancel, a message or a pause), settled (an earlier try has landed),
--        or over with what the quota has in use
local run, quota = given.run, given.quota
local holder, cancel, messages, agent, tenant =
  unpack(call('HMGET', run, 'lease', 'cancel', 'messages', 'agent', 'tenant'))
if holder ~= given.token then return { 'stale' } end
if call('HEXISTS', run .. ':effects', given.call) == 1 then return { 'settled' } end
if call('HGET', run .. ':effects', given.call .. ':by') == given.token then return { 'go' } end
local unread = given.messages and tonumber(messages or 0) > given.messages
if cancel or unread or is_paused(agent, tenant) then return { 'interrupted' } end

local used = quota and take_share(quota)
if used then return { 'over', tostring(used) } end

if given.intent then
  call('HSET', run, 'writing', given.intent)
  call('HSET', run .. ':effects', given.call .. ':by', given.token)
  for _, entry in ipairs(given.trace) do call('RPUSH', run .. ':trace', entry) end
  note(run, 'write', given.audit)
end
return { 'go' }
