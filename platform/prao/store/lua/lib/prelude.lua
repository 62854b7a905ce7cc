-- Opens every script. JSON that belongs to users stays an opaque string here, because cjson would
-- turn [] into {} and round large integers.
local call = redis.call
local fleet = ARGV[1] .. ':'
local given = cjson.decode(ARGV[3])
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6 + ARGV[2]

-- Lua's own conversions cut a time short, and Redis turns a returned number into an integer.
local function stamp(time)
  return string.format('%.6f', time)
end

-- Moves an escalation from its tenant's inbox to the list of closed ones.
local function file_as_closed(home, id, status)
  call('HSET', home .. 'escalation:' .. id, 'status', status, 'closed', stamp(now))
  call('ZREM', home .. 'inbox', id)
  call('ZADD', home .. 'closed', stamp(now), id)
end

local function run_all(commands)
  for _, command in ipairs(commands or {}) do
    call(unpack(command))
  end
end
