-- Accepts a job.
-- uses: scheduling, starting, continuations
-- given: job, files (names; their contents are the blobs), keep_alias
-- reply: the steps to publish, outcome, the run's id
local outcome, run = start_run(given.job)
if outcome == 'created' or outcome == 'joined' then
  for i, name in ipairs(given.files) do call('HSET', run .. ':files', name, ARGV[3 + i]) end
end
if outcome ~= 'conflict' and outcome ~= 'full' then add_continuations(run, given.job.continuations) end
return { to_publish, outcome, call('HGET', run, 'id') }
