-- What follows a run in a Celery workflow. Each continuation is a hash that the run owns. It waits in a set
-- until the run ends, and then becomes a notice, once. Needs scheduling. inbox/notices.py reads them.

local function release_continuations(run)
  local waiting = call('SMEMBERS', run .. ':continuations')
  if #waiting == 0 then return end
  local id, tenant, status = unpack(call('HMGET', run, 'id', 'tenant', 'status'))
  for _, key in ipairs(waiting) do
    call('HSET', key, 'status', 'open', 'run', run, 'ending', status)
    local about = { key, id, tenant ~= '' and tenant or cjson.null, '', 0, 'continuation' }
    call('ZADD', fleet .. 'notices', stamp(now), cjson.encode(about))
  end
  call('DEL', run .. ':continuations')
end

-- The hash outlasts its notice, so a task that is delivered again adds nothing.
local function add_continuations(run, continuations)
  if not continuations then return end
  for name, request in pairs(continuations) do
    local key = run .. ':continuation:' .. name
    if call('HSETNX', key, 'request', request) == 1 then
      call('SADD', run .. ':continuations', key)
      call('SADD', run .. ':owns', key, run .. ':continuations')
    end
  end
  if has_ended(call('HGET', run, 'status')) then release_continuations(run) end
end
