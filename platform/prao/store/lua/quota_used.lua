-- How much of a quota is in use.
-- uses: quotas
-- given: buckets, per
local used = 0
for _, bucket in ipairs(given.buckets) do used = used + in_use(bucket, given.per) end
return tostring(used)
