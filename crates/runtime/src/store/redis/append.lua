#!lua
-- Runs a list of writes if the list KEYS[1] has the expected length. One of them appends the entry.
-- Redis does not roll a script back, so the only check comes before the first write.
--
-- ARGV: expected length, entry, whether to append it, then for each write: command, key number, argument count, arguments.
local expected, entry = tonumber(ARGV[1]), ARGV[2]
if redis.call('LLEN', KEYS[1]) ~= expected then
  -- Entries are unique, so finding ours means that this is a resend.
  return redis.call('LINDEX', KEYS[1], ARGV[1]) == entry and 1 or 0
end
if ARGV[3] == '1' then
  redis.call('RPUSH', KEYS[1], entry)
end
local at, last = 4, #ARGV
while at <= last do
  local stop = at + 2 + ARGV[at + 2]
  redis.call(ARGV[at], KEYS[tonumber(ARGV[at + 1])], unpack(ARGV, at + 3, stop))
  at = stop + 1
end
return 1
