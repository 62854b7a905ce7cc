-- Takes calls from the budget that a family of runs shares, if they fit. A repeat errs toward less.
-- given: family, kind, count, limit
-- reply: the family's spending before this draw
local spent = call('HGETALL', given.family)
if (call('HGET', given.family, given.kind) or 0) + given.count <= given.limit then
  call('HINCRBY', given.family, given.kind, given.count)
end
return spent
