-- Gives a step back untouched, for a worker that can do it.
-- uses: scheduling
-- given: run, token, after (seconds), waiting_for
local run = given.run
if call('HGET', run, 'lease') ~= given.token then return end
call('ZREM', call('HGET', run, 'lane'), run)
call('HDEL', run, 'lease')
call('HINCRBY', run, 'attempts', -1)
call('HINCRBY', run, 'seq', 1)
call('HSET', run, 'resting', 1, 'waiting_for', given.waiting_for)
call('ZADD', due, now + given.after, run)
