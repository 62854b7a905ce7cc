-- Close a review and write what came of it, once.
-- given: queue, member, lock, commands
if call('ZREM', given.queue, given.member) == 1 then
  run_all(given.commands)
end
call('DEL', given.lock)
