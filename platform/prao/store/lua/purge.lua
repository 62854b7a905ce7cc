-- Deletes a run now, if it has ended.
-- uses: scheduling, purging
-- given: run
-- reply: 1 if it is gone
local status = call('HGET', given.run, 'status')
if status and not has_ended(status) then return 0 end
if status then purge(given.run) end
-- A worker may be copying it at this moment, so its next turn deletes the copy.
if call('EXISTS', archive) == 1 then call('SADD', archive .. ':erased', given.run) end
return 1
