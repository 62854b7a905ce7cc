-- Take the members of a queue that are due, and put them off for the length of a lease.
-- given: queue, most, lease
-- replies: member, seconds overdue, member, ...
local due = call('ZRANGEBYSCORE', given.queue, '-inf', stamp(now + 0.001), 'WITHSCORES', 'LIMIT', 0, given.most)
for place = 1, #due, 2 do
  call('ZADD', given.queue, stamp(now + given.lease), due[place])
  due[place + 1] = stamp(now - due[place + 1])
end
return due
