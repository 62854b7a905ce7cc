-- Sizes keys up, without reading them.
-- given: for_backups
-- blobs: the keys
-- reply: for each, its type, its members, its bytes (0 where a hosted Redis will not say) and its expiry
local counters, found = { hash = 'HLEN', list = 'LLEN', set = 'SCARD', zset = 'ZCARD' }, {}
for place = 4, #ARGV do
  local key = ARGV[place]
  local kind = call('TYPE', key).ok
  local members = counters[kind] and call(counters[kind], key) or 1
  local bytes = tonumber(redis.pcall('MEMORY', 'USAGE', key, 'SAMPLES', 50)) or 0
  found[#found + 1] = { kind, members, bytes, call('PEXPIRETIME', key) }
end
return found
