-- Deletes an ended run with all that belongs to it. Needs scheduling.
local function purge(run)
  local home, status, indexes = unpack(call('HMGET', run, 'home', 'status', 'indexes'))
  for index in string.gmatch(indexes .. ' runs:status:' .. status, '%S+') do call('ZREM', home .. index, run) end
  for _, key in ipairs(call('SMEMBERS', run .. ':owns')) do
    call('UNLINK', key)
    local escalation = key:match('^escalation:(.+)', #home + 1)
    if escalation then
      call('ZREM', home .. 'closed', escalation)
      call('ZREM', home .. 'inbox', escalation)
    end
  end
  for name in string.gmatch('trace text calls values files effects messages children awaited family callbacks owns', '%a+') do
    call('UNLINK', run .. ':' .. name)
  end
  call('UNLINK', run)
  call('ZREM', due, run)
end
