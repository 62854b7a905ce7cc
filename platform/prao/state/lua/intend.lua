-- Records that a write is about to be made, and reserves its share of a quota in the same breath.
-- uses: scheduling
-- given: run, token, call, intent (absent for a read), trace, audit, messages, quota {bucket, amount, limit, per}
-- reply: go, stale, interrupted (by a cancel or a message), settled (an earlier try has landed),
--        or over with what the quota has in use
local run, quota = given.run, given.quota
local holder, cancel, messages = unpack(call('HMGET', run, 'lease', 'cancel', 'messages'))
if holder ~= given.token then return { 'stale' } end
if call('HEXISTS', run .. ':effects', given.call) == 1 then return { 'settled' } end
if call('HGET', run .. ':effects', given.call .. ':by') == given.token then return { 'go' } end
if cancel or (given.messages and tonumber(messages or 0) > given.messages) then return { 'interrupted' } end

if quota then
  if quota.per then call('ZREMRANGEBYSCORE', quota.bucket, '-inf', now - quota.per) end
  if not call('ZSCORE', quota.bucket, quota.share) then
    local used = 0
    for _, share in ipairs(call('ZRANGE', quota.bucket, 0, -1)) do used = used + string.match(share, '%S+') end
    -- The margin lets 0.1 + 0.2 fit under 0.3.
    if quota.limit and used + quota.amount > quota.limit + 1e-9 then return { 'over', tostring(used) } end
    call('ZADD', quota.bucket, now, quota.share)
    if quota.per then call('EXPIRE', quota.bucket, math.ceil(quota.per)) end
  end
end

if given.intent then
  call('HSET', run, 'writing', given.intent)
  call('HSET', run .. ':effects', given.call .. ':by', given.token)
  for _, entry in ipairs(given.trace) do call('RPUSH', run .. ':trace', entry) end
  note(run, 'write', given.audit)
end
return { 'go' }
