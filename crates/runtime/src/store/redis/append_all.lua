#!lua
-- As append.lua, for several lists at once: all of the writes run if every list has its expected length.
--
-- KEYS: the lists, then other keys.
-- ARGV: the number of lists, the expected length and the entry of each, then the writes as in append.lua.
local lists = tonumber(ARGV[1])
for list = 1, lists do
  if redis.call('LLEN', KEYS[list]) ~= tonumber(ARGV[2 * list]) then
    return redis.call('LINDEX', KEYS[list], ARGV[2 * list]) == ARGV[2 * list + 1] and 1 or 0
  end
end
for list = 1, lists do
  if ARGV[2 * list + 1] ~= '' then
    redis.call('RPUSH', KEYS[list], ARGV[2 * list + 1])
  end
end
local at, last = 2 * lists + 2, #ARGV
while at <= last do
  local stop = at + 2 + ARGV[at + 2]
  redis.call(ARGV[at], KEYS[tonumber(ARGV[at + 1])], unpack(ARGV, at + 3, stop))
  at = stop + 1
end
return 1
