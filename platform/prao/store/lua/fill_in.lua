-- Gives records a field that was not written with them. A record that is gone stays gone.
-- given: field, keys, and to put each into a sorted set with its value as the score, index and members
-- blobs: the values
for place, key in ipairs(given.keys) do
  if call('EXISTS', key) == 1 then
    call('HSETNX', key, given.field, ARGV[3 + place])
    if given.index then call('ZADD', given.index, 'NX', ARGV[3 + place], given.members[place]) end
  end
end
