-- Take a review that is still wanted, unless another process is at it.
-- given: queue, member, lock, lease
-- replies: the number of this attempt, or 0
if not call('ZSCORE', given.queue, given.member) or tonumber(call('HGET', given.lock, 'until') or 0) > now then
  return 0
end
call('ZADD', given.queue, stamp(now + given.lease), given.member)
call('HSET', given.lock, 'until', stamp(now + given.lease))
call('EXPIRE', given.lock, 7 * 86400)
return call('HINCRBY', given.lock, 'attempts', 1)
