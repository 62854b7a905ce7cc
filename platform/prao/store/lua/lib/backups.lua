-- Follows the prelude in every script, and costs one GET unless a backup or a restore is under way.
-- For a backup, each key is copied before its first change, so that the backup can take its time
-- and still see one moment. store/backups/snapshots.py reads the copies.
local under_way = not given.for_backups and call('GET', fleet .. 'backup')
if under_way then
  if string.find(under_way, '^restore ') then
    return redis.error_reply('BUSY a restore has not finished. Wait for it, or start `prao restore` again.')
  end
  local changed, reads = fleet .. 'backup:' .. under_way, {}
  for name in string.gmatch([[EXISTS GET HEXISTS HGET HGETALL HMGET LINDEX LLEN LRANGE PTTL PUBLISH SCARD SISMEMBER
    SMEMBERS SRANDMEMBER ZCARD ZCOUNT ZRANGE ZRANGEBYSCORE ZSCORE]], '%u+') do reads[name] = true end

  local function preserve(key)
    if redis.call('HSETNX', changed, key, string.format('%d', redis.call('PEXPIRETIME', key))) == 0 then return end
    redis.call('COPY', key, changed .. ':' .. key)
    -- In case the backup is killed.
    redis.call('EXPIRE', changed .. ':' .. key, 86400)
    redis.call('EXPIRE', changed, 86400)
  end

  call = function(name, key, ...)
    if name == 'DEL' or name == 'UNLINK' then
      for _, each in ipairs({ key, ... }) do preserve(each) end
    elseif key and not reads[name] then
      preserve(key)
    end
    return redis.call(name, key, ...)
  end
end
