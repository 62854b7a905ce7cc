-- Runs a few commands as one change. Unlike MULTI, a script can be allowed to do so over maxmemory.
-- given: commands
-- reply: their replies
local replies = {}
for place, command in ipairs(given.commands) do replies[place] = call(unpack(command)) end
return replies
