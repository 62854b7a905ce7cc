-- Offers again the steps whose messages the broker has lost, and none that only stand behind a backlog.
-- A step is suspect once a later ticket of no higher priority has been claimed, or its queue was found
-- empty. It is lost if it is still unclaimed a grace period after that.
-- uses: scheduling
-- given: grace, levels, depths (how many messages the broker has just reported in each of some queues)
-- reply: the steps to publish, the queues that are worth asking the broker about
local marks, waiting = fleet .. 'marks', {}
for _, queue in ipairs(call('SMEMBERS', fleet .. 'queues')) do
  -- A worker of release 0.1 returns no ticket.
  for _, home in ipairs(call('SRANDMEMBER', fleet .. 'tenants:' .. queue, 20)) do
    local tickets = fleet .. 'tickets:' .. queue .. ':' .. home
    for _, run in ipairs(call('ZRANGE', tickets, 0, -1)) do
      local lane = call('HGET', run, 'lane')
      if not (lane and call('ZSCORE', lane, run)) then call('ZREM', tickets, run) end
    end
    hand_out_tickets(queue, home)
  end
  local passed, oldest = given.depths[queue] == 0 and now - given.grace / 4 or 0, now
  -- No more can be lost than the broker lacks. A few are allowed anyway, since it holds other messages too.
  local lacking = -(given.depths[queue] or 0)
  for priority = 0, given.levels - 1 do lacking = lacking + call('ZCARD', fleet .. 'lane:' .. queue .. ':' .. priority) end
  local most = math.max(3, math.min(1000, lacking))
  for priority = given.levels - 1, 0, -1 do
    local lane = fleet .. 'lane:' .. queue .. ':' .. priority
    passed = math.max(passed, call('ZSCORE', fleet .. 'claimed', lane) or 0)

    local suspect, since = string.match(call('HGET', marks, lane) or '', '(%S+) (%S+)')
    if suspect and now - since >= given.grace then
      for _, run in ipairs(call('ZRANGEBYSCORE', lane, '-inf', '(' .. suspect, 'LIMIT', 0, most)) do offer_again(run) end
      call('HDEL', marks, lane)
      suspect = nil
    end

    local first = tonumber(call('ZRANGE', lane, 0, 0, 'WITHSCORES')[2] or now)
    if not suspect and first < passed then call('HSET', marks, lane, stamp(passed) .. ' ' .. stamp(now)) end
    oldest = math.min(oldest, first)
  end
  -- A step that more urgent ones keep passing in the broker gets its turn.
  if oldest < now - 4 * AGING then call('SET', fleet .. 'turns:' .. queue, 1) end
  if oldest < now - given.grace / 4 then waiting[#waiting + 1] = queue end
end
return { to_publish, waiting }
