// Every operation on the server is one run of this Lua script, and so is atomic.
//
// Keys start with `toolcrib:1:`, where 1 is the version of this layout.
//   history                  The server's run id and replication id, when the script last ran.
//   run:NAME, lasting:NAME   A hash of records, as JSON by id.
//     ...#expiry             A sorted set of the ids that have a time to live, by the server's clock.
//     ...#attached#ID        A hash of a record's attachments.
//     ...#mail#ID            A list of the messages to a record's process.
//   unconfirmed:NAME         The lasting records of an earlier history, until a process has confirmed them.
//   rate:NAME                A sorted set of the last minute's calls.
//   secret:NAME              A random key.
//
// The history changes when the server restarts or another takes its place. The data may then be older than what was
// acknowledged, so the script drops or sets aside every record before it does anything else. It checks on each run, and
// not once for a connection, since a proxy can keep a connection open while the server behind it changes.
export const UNCONFIRMED = "UNCONFIRMED";

export const SCRIPT = `
local prefix = 'toolcrib:1:'
local operation, name, id = ARGV[1], ARGV[2], ARGV[3]
local key = prefix .. name
local expiry = key .. '#expiry'
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function eachKey(pattern, act)
  local cursor = '0'
  repeat
    local page = redis.call('SCAN', cursor, 'MATCH', prefix .. pattern, 'COUNT', 1000)
    cursor = page[1]
    for _, found in ipairs(page[2]) do act(found) end
  until cursor == '0'
end

local function unconfirmedOf(lasting)
  return prefix .. 'unconfirmed:' .. string.sub(lasting, #prefix + #'lasting:' + 1)
end

local replication = redis.call('INFO', 'replication')
if not string.find(replication, 'role:master', 1, true) then
  return redis.error_reply('READONLY it is a replica of another server, so name the primary')
end
local history = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)') ..
  (string.match(replication, 'master_replid:(%x+)') or '')
if redis.call('GET', prefix .. 'history') ~= history then
  eachKey('run:*', function(found) redis.call('UNLINK', found) end)
  eachKey('lasting:*', function(found)
    if string.find(found, '#', 1, true) then redis.call('UNLINK', found)
    elseif redis.call('EXISTS', found) == 1 then redis.call('RENAME', found, unconfirmedOf(found)) end
  end)
  redis.call('SET', prefix .. 'history', history)
end

if operation == 'check' then return redis.call('SET', prefix .. 'history', history) end
if operation == 'secret' then
  redis.call('SET', key, ARGV[3], 'NX')
  return redis.call('GET', key)
end
if operation == 'release' then return redis.call('ZREM', key, id) end
if operation == 'reserve' then
  local most, window = tonumber(ARGV[4]), tonumber(ARGV[5])
  redis.call('ZREMRANGEBYSCORE', key, '-inf', now - window)
  redis.call('ZREM', key, id)
  if redis.call('ZCARD', key) >= most then
    return redis.call('ZRANGE', key, -most, -most, 'WITHSCORES')[2] + window - now
  end
  redis.call('ZADD', key, now, id)
  redis.call('PEXPIRE', key, window)
  return false
end

if string.find(name, '^lasting:') and redis.call('EXISTS', unconfirmedOf(key)) == 1 then
  if operation ~= 'confirm' then return redis.error_reply('${UNCONFIRMED} the server has restarted') end
  for i = 3, #ARGV, 2 do
    local text = redis.call('HGET', unconfirmedOf(key), ARGV[i])
    if text and redis.sha1hex(text) == ARGV[i + 1] then redis.call('HSET', key, ARGV[i], text) end
  end
  redis.call('UNLINK', unconfirmedOf(key))
end
if operation == 'confirm' then return false end

local function attached(id) return key .. '#attached#' .. id end
local function mail(id) return key .. '#mail#' .. id end
local function remove(id)
  redis.call('HDEL', key, id)
  redis.call('ZREM', expiry, id)
  redis.call('UNLINK', attached(id), mail(id))
end
for _, lapsed in ipairs(redis.call('ZRANGEBYSCORE', expiry, '-inf', now)) do remove(lapsed) end

if operation == 'list' then return redis.call('HGETALL', key) end
if operation == 'put' then
  redis.call('HSET', key, id, ARGV[4])
  if ARGV[5] == '' then redis.call('ZREM', expiry, id) else redis.call('ZADD', expiry, now + ARGV[5], id) end
  redis.call('UNLINK', attached(id))
  for i = 6, #ARGV, 2 do redis.call('HSET', attached(id), ARGV[i], ARGV[i + 1]) end
  return false
end
if operation == 'receive' or operation == 'close' then
  local messages = redis.call('LRANGE', mail(id), 0, -1)
  if operation == 'close' then remove(id) elseif #messages > 0 then redis.call('UNLINK', mail(id)) end
  return messages
end

local text = redis.call('HGET', key, id)
if not text or operation == 'get' then return text end
if operation == 'take' then
  remove(id)
  return text
end
if operation == 'send' then return redis.call('RPUSH', mail(id), ARGV[4]) end

if text ~= ARGV[4] then return false end
if operation == 'attachment' then return redis.call('HGET', attached(id), ARGV[5]) end
if operation == 'replace' then
  if ARGV[5] then redis.call('HSET', key, id, ARGV[5]) else remove(id) end
  return 1
end
return redis.error_reply('ERR unknown operation')
`;

export type Operation =
  | "check"
  | "secret"
  | "reserve"
  | "release"
  | "confirm"
  | "list"
  | "put"
  | "receive"
  | "close"
  | "get"
  | "take"
  | "send"
  | "attachment"
  | "replace";
