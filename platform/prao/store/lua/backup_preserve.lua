-- Has a backup keep these of the fleet's keys as they are now, by a write that changes nothing.
-- given: keys
for _, name in ipairs(given.keys) do call('PERSIST', fleet .. name) end
