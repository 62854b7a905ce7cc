-- Records what came of a write. Not fenced: a result that comes late still counts.
-- uses: scheduling
-- given: run, token, call, done, late, awaited (the run sleeps until it comes), commands, files
-- blobs: the result, then the files' contents
-- reply: the steps to publish
local run, effects = given.run, given.run .. ':effects'
if call('EXISTS', run) == 0 or call('HEXISTS', effects, given.call .. ':done') == 1 then return { to_publish } end
-- That one try failed says nothing of a later one.
if not given.done and call('HGET', effects, given.call .. ':by') ~= given.token then return { to_publish } end

call('HSET', effects, given.call, ARGV[4])
if given.done then call('HSET', effects, given.call .. ':done', 1) end
run_all(given.commands)
for i, name in ipairs(given.files) do call('HSET', run .. ':files', name, ARGV[4 + i]) end

if given.late or call('HGET', run, 'lease') ~= given.token then
  amend(run)
  local id, home, status = unpack(call('HMGET', run, 'escalation', 'home', 'status'))
  local unforeseen = not given.awaited or ((id or has_ended(status)) and not string.find(given.call, ':'))
  if unforeseen then
    note(run, 'late_result', cjson.encode({ call = given.call, status = given.done and 'done' or 'failed' }))
  end
  if not id or call('HGET', home .. 'escalation:' .. id, 'unsettled') == given.call then
    close_escalation(run, 'withdrawn')
    wake(run)
  end
end
return { to_publish }
