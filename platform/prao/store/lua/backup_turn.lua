-- Keeps a backup's turn for a while longer or, with 0 seconds, gives it up.
-- given: for_backups, id, seconds
-- reply: 1 if the turn was still this backup's
if call('GET', fleet .. 'backup') ~= given.id then return 0 end
return call('EXPIRE', fleet .. 'backup', given.seconds)
