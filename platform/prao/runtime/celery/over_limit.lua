#!lua flags=allow-oom
-- Runs a transaction that Redis has refused for being over maxmemory.
-- ARGV: for each command, how many words it has, and then the words
local replies, place = {}, 1
while ARGV[place] do
  local words = tonumber(ARGV[place])
  replies[#replies + 1] = redis.call(unpack(ARGV, place + 1, place + words))
  place = place + words + 1
end
return replies
