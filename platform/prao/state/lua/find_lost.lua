-- Offers again the steps whose messages the broker has lost, and none that only stand behind a backlog.
-- A step is suspect once a later ticket of no higher priority has been claimed, or its queue was found
-- empty. It is lost if it is still unclaimed a grace period after that.
-- uses: scheduling
-- given: grace, levels, empty (the queues that the broker has just reported empty)
-- reply: hints, the queues that are worth asking the broker about
local marks, waiting = fleet .. 'marks', {}
for _, queue in ipairs(call('SMEMBERS', fleet .. 'queues')) do
  local passed, oldest = given.empty[queue] and now - given.grace / 4 or 0, now
  for priority = given.levels - 1, 0, -1 do
    local lane = fleet .. 'lane:' .. queue .. ':' .. priority
    passed = math.max(passed, call('ZSCORE', fleet .. 'claimed', lane) or 0)

    local suspect, since = string.match(call('HGET', marks, lane) or '', '(%S+) (%S+)')
    if suspect and now - since >= given.grace then
      for _, run in ipairs(call('ZRANGEBYSCORE', lane, '-inf', '(' .. suspect, 'LIMIT', 0, 1000)) do offer(run) end
      call('HDEL', marks, lane)
      suspect = nil
    end

    local first = tonumber(call('ZRANGE', lane, 0, 0, 'WITHSCORES')[2] or now)
    if not suspect and first < passed then call('HSET', marks, lane, stamp(passed) .. ' ' .. stamp(now)) end
    oldest = math.min(oldest, first)
  end
  if oldest < now - given.grace / 4 then waiting[#waiting + 1] = queue end
end
return { hints, waiting }
