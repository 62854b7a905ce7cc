-- A quota is a sorted set of shares ("AMOUNT RUN CALL") by time, with their total in a hash beside it.
-- Release 0.1 keeps no total, so one counts only while the set's size and newest share are as it says.

local function total_of(shares)
  local total = 0
  for _, share in ipairs(shares) do total = total + string.match(share, '%S+') end
  return total
end

local function state_of(bucket)
  return call('ZCARD', bucket) .. ' ' .. (call('ZRANGE', bucket, -1, -1)[1] or '')
end

local function keep_total(bucket, total)
  if call('EXISTS', bucket) == 0 then return call('DEL', bucket .. ':total') end
  call('HSET', bucket .. ':total', 'total', string.format('%.17g', total), 'of', state_of(bucket))
  local left = call('PTTL', bucket)
  if left > 0 then call('PEXPIRE', bucket .. ':total', left) end
end

-- What is in use, once the shares that are older than `per` seconds have been let go.
local function in_use(bucket, per)
  if call('EXISTS', bucket) == 0 then return 0 end
  local total, of = unpack(call('HMGET', bucket .. ':total', 'total', 'of'))
  total = of == state_of(bucket) and tonumber(total) or total_of(call('ZRANGE', bucket, 0, -1))
  if per then
    total = total - total_of(call('ZRANGEBYSCORE', bucket, '-inf', now - per))
    call('ZREMRANGEBYSCORE', bucket, '-inf', now - per)
  end
  keep_total(bucket, total)
  return call('EXISTS', bucket) == 1 and total or 0
end

-- Returns nothing, or what is in use if there is no room for the share.
local function take_share(quota)
  local own = in_use(quota.bucket, quota.per)
  if call('ZSCORE', quota.bucket, quota.share) then return end
  local used = own
  for _, bucket in ipairs(quota.also) do
    if call('ZSCORE', bucket, quota.share) then return end
    used = used + in_use(bucket, quota.per)
  end
  -- The margin lets 0.1 + 0.2 fit under 0.3, and covers the rounding in a running total.
  if quota.limit and used + quota.amount > quota.limit + 1e-9 + quota.limit * 1e-12 then return used end
  call('ZADD', quota.bucket, now, quota.share)
  if quota.per then call('EXPIRE', quota.bucket, math.ceil(quota.per)) end
  keep_total(quota.bucket, own + quota.amount)
end

local function give_back(bucket, share)
  local total = in_use(bucket)
  if call('ZREM', bucket, share) == 1 then keep_total(bucket, total - total_of({ share })) end
end
