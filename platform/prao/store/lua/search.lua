-- Looks through the next stretch of an index. It stops after a fixed amount of work, so that Redis is never held long.
-- given: for_backups, index, backwards, after {score, member}, low and high (the scores to keep within),
--        most (how many to find), counting, prefix (a member's hash is at prefix .. member), also (indexes that must have it),
--        statuses (a set), search {words, id, tags, since, until}, which run/queries.py describes
-- reply: for each that was found, its member, its score and 1 if it has no search text yet to judge it by;
--        with `counting`, how many more matched; then, unless the index is at its end, the last member that was looked at and its score
local index, backwards, search = given.index, given.backwards, given.search
local WORK, BYTES_AS_WORK = 400, 1000

local function at(first, last)
  return call(backwards and 'ZREVRANGE' or 'ZRANGE', index, first, last)
end

-- How many members come before this score, or also have it.
local function ahead_of(score, inclusive)
  local bound = (inclusive and '' or '(') .. score
  return backwards and call('ZCOUNT', index, bound, '+inf') or call('ZCOUNT', index, '-inf', bound)
end

-- As Redis orders equal scores. Lua's own < follows the locale.
local function follows(member, other)
  for place = 1, math.max(#member, #other) do
    local one, two = member:byte(place) or -1, other:byte(place) or -1
    if one ~= two then return (one < two) == backwards end
  end
  return false
end

local first, stop = 0, call('ZCARD', index)
if given.high then first = ahead_of(given.high, true) end -- only runs have bounds, and they go backwards
if given.low then stop = ahead_of(given.low, true) end
if given.after then
  local low, high = ahead_of(given.after.score, false), ahead_of(given.after.score, true)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if follows(at(middle, middle)[1], given.after.member) then high = middle else low = middle + 1 end
  end
  first = math.max(first, low)
end

local find, tags, words, since, before = string.find, nil, nil, nil, nil
if search then tags, words, since, before = search.tags, search.words, search.since, search['until'] end

-- A tag or an id begins with a tab, which no word has.
local function matches(text)
  for place = 1, #tags do
    if not find(text, tags[place], 1, true) then return false end
  end
  if since or before then
    local created = tonumber(text:match('^[^\t]+'))
    if created < (since or -math.huge) or created >= (before or math.huge) then return false end
  end
  local split = words[1] and find(text, '\n', 1, true)
  for place = 1, #words do
    if not find(text, words[place], split, true) then return find(text, search.id, 1, true) end
  end
  return true
end

local found, counted, work = {}, 0, 0
local also, prefix, statuses = given.also, given.prefix, given.statuses
local function look_at(member)
  for place = 1, #also do
    if not call('ZSCORE', also[place], member) then return end
  end
  local key, text = prefix == '' and member or prefix .. member, nil
  if statuses and not statuses[call('HGET', key, 'status')] then return end
  if search then
    text = call('HGET', key, 'search')
    if text then
      work = work + #text / BYTES_AS_WORK
      if not matches(text) then return end
    end
  end
  local unjudged = search and not text
  if given.counting and not unjudged then
    counted = counted + 1
  else
    found[#found + 1] = { member, call('ZSCORE', index, member), unjudged and 1 or 0 }
  end
end

if first >= stop then return { found, counted } end
local filtered = search or statuses or #also > 0
local members = at(first, math.min(stop, first + (filtered and WORK or math.min(given.most, WORK))) - 1)
for place, member in ipairs(members) do
  look_at(member)
  work = work + 1
  if first + place == stop then return { found, counted } end
  if work >= WORK or #found == given.most or place == #members then
    return { found, counted, member, call('ZSCORE', index, member) }
  end
end
