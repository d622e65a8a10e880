#!lua
-- Appends an entry to each of some lists and runs other writes, if every list has its expected length.
-- Redis does not roll a script back, so all checks come before the first write.
--
-- KEYS: the lists, then other keys.
-- ARGV: the number of lists; the expected length and the entry (empty for none) of each; then for each write its
-- command, the number of its key, the number of its arguments, and those.
local call, keys, words, unpack = redis.call, KEYS, ARGV, unpack
local lists = words[1] + 0
for list = 1, lists do
  local expected, entry = words[2 * list], words[2 * list + 1]
  if call('LLEN', keys[list]) ~= expected + 0 then
    -- Entries are unique, so finding ours means that this is a resend.
    return entry ~= '' and call('LINDEX', keys[list], expected) == entry and 1 or 0
  end
end
for list = 1, lists do
  if words[2 * list + 1] ~= '' then
    call('RPUSH', keys[list], words[2 * list + 1])
  end
end
local at, last = 2 * lists + 2, #words
while at <= last do
  local stop = at + 2 + words[at + 2]
  call(words[at], keys[words[at + 1] + 0], unpack(words, at + 3, stop))
  at = stop + 1
end
return 1
