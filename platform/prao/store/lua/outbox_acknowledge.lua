-- Drop the items that have been stored. They are named by digest, because another process may have
-- dropped them first, and newer items may stand in their places.
-- given: queue, boxes, done (a set of SHA-1 digests)
for _, box in ipairs(given.boxes) do
  local head = call('LINDEX', box, 0)
  while head and given.done[redis.sha1hex(head)] do
    call('LPOP', box)
    head = call('LINDEX', box, 0)
  end
  if head then
    call('ZADD', given.queue, 'LT', stamp(now), box)
  else
    call('ZREM', given.queue, box)
  end
end
