-- Closes an escalation and resumes its run, as one change: of two people at once, one wins.
-- uses: scheduling
-- given: escalation, resolution (absent while more approvals are needed). Where approvals are counted, also
--        approvals (all of them), trace, and {revision, how many} as counted (before this one) and count (with it)
-- reply: the steps to publish, 1 if this resolution is the one that stands
local status, run, resolution = unpack(call('HMGET', given.escalation, 'status', 'run', 'resolution'))
if status ~= 'open' then return { to_publish, resolution == given.resolution and 1 or 0 } end
if given.approvals then
  local count, approvals = unpack(call('HMGET', given.escalation, 'count', 'approvals'))
  if approvals == given.approvals then return { to_publish, 1 } end
  if (count or '0 0') ~= table.concat(given.counted, ' ') then return { to_publish, 0 } end
  call('HSET', given.escalation, 'approvals', given.approvals, 'count', table.concat(given.count, ' '))
  call('HDEL', given.escalation, 'search') -- its arguments may have been edited
  if not given.resolution then
    note(run, 'approved', given.trace)
    return { to_publish, 1 }
  end
end
call('HSET', given.escalation, 'resolution', given.resolution)
if not run then -- it is about an agent's parked runs, which the next worker to look will wake
  local home, id = given.escalation:match('^(.+:)escalation:(.+)$')
  file_as_closed(home, id, 'resolved')
  return { to_publish, 1 }
end
call('HSET', run, 'answer', given.resolution)
close_escalation(run, 'resolved')
wake(run)
return { to_publish, 1 }
