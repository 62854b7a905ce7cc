-- Takes up to ARGV[1] messages from the lists in KEYS, the first list first.
-- reply: each message, after the number of its list
local taken = {}
for number, key in ipairs(KEYS) do
  while #taken < 2 * ARGV[1] do
    local message = redis.call('RPOP', key)
    if not message then break end
    taken[#taken + 1], taken[#taken + 2] = number, message
  end
end
return taken
