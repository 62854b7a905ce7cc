-- Passes on a model's text as it is written, and keeps its reply until the step commits.
-- given: run, token, pieces (pairs of a number and an entry's type and data), keep (seconds), reply,
--        bill (what the reply cost, which counts even if the lease is lost)
-- reply: 1, or 0 if the lease is lost
local run, text = given.run, given.run .. ':text'
local holder, owed, exists = unpack(call('HMGET', run, 'lease', 'owed', 'id'))
if holder ~= given.token then
  if exists and given.bill and not string.find(owed or '', given.bill, 1, true) then
    call('HSET', run, 'owed', (owed or '') .. given.bill .. '\n')
  end
  return 0
end
if given.reply then call('HSET', run, 'reply', given.reply) end

local sent = tonumber(string.match(call('HGET', run, 'streamed') or '', '^' .. given.token .. ' (%d+)') or 0)
for _, piece in ipairs(given.pieces) do
  if piece[1] > sent then -- else this script is being run a second time
    local place = string.format('[%s,%d,"%s",', stamp(now), call('LLEN', run .. ':trace'), call('HGET', run, 'phase'))
    call('ZADD', text, call('HINCRBY', run, 'pieces', 1), place .. piece[2] .. ']')
    call('HSET', run, 'streamed', given.token .. ' ' .. piece[1])
    call('EXPIRE', text, given.keep)
    call('PUBLISH', run .. ':trace', '')
  end
end
return 1
