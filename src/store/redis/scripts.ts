import { DEDUPLICATION_MS, MAX_BOOKMARKS, MAX_JOURNAL_ENTRIES } from "../../ports/store.js";
import { INBOX_KEEP_MS } from "../limits.js";
import { FIRST_COMMIT_MARK_MS } from "../marks.js";

// Values reach these scripts as JSON text and are never decoded here, because Lua would round large
// numbers and confuse empty arrays with objects. Times come as text for the same reason.

// At maxmemory, Redis refuses a script only if its first write takes memory. So APPEND is refused
// whole, while commits and counts begin with a write that takes none, and work in hand can finish.

/** A collection is a hash of entries by id, a sorted set of their expiry, and perhaps one of their order. */
const COLLECTIONS = `
local function journalAt(key)
  return { entries = KEYS[key], expiry = KEYS[key + 1], order = KEYS[key + 2] }
end

local function put(collection, entry)
  redis.call('HSET', collection.entries, entry.id, entry.json)
  redis.call('ZADD', collection.expiry, entry.expiresAt, entry.id)
end

local function remove(collection, ids)
  for _, id in ipairs(ids) do
    redis.call('HDEL', collection.entries, id)
    redis.call('ZREM', collection.expiry, id)
    if collection.order then redis.call('ZREM', collection.order, id) end
  end
end

local function dropExpired(collection, now)
  local most = ${MAX_JOURNAL_ENTRIES}
  remove(collection, redis.call('ZRANGEBYSCORE', collection.expiry, '-inf', now, 'LIMIT', 0, most))
end

local function highestScore(key)
  return tonumber(redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2] or 0)
end

local function expireWithLastEntry(collection, now)
  local keepMs = string.format('%.0f', math.max(highestScore(collection.expiry) - now, 0))
  for _, key in pairs(collection) do redis.call('PEXPIRE', key, keepMs) end
end
`;

export const APPEND = `
local state, inbox, due, mark = unpack(KEYS)
local id, event, dueAt, maxDepth, onlyIfKnown = unpack(ARGV)

if redis.call('EXISTS', mark) == 1 then return 'duplicate' end
if onlyIfKnown == 'true' and redis.call('EXISTS', state, inbox) == 0 then return 'unknown' end
if redis.call('LLEN', inbox) >= tonumber(maxDepth) then return 'full' end

redis.call('SET', mark, 1, 'PX', '${DEDUPLICATION_MS}')
redis.call('RPUSH', inbox, event)
redis.call('PEXPIRE', inbox, '${INBOX_KEEP_MS}')
if redis.call('PTTL', state) < ${INBOX_KEEP_MS} then redis.call('PEXPIRE', state, '${INBOX_KEEP_MS}') end
redis.call('ZADD', due, 'LT', dueAt, id)
return 'stored'
`;

export const LOAD = `
local stored = redis.call('HMGET', KEYS[1], 'revision', 'state')
return { stored[1], stored[2], redis.call('LRANGE', KEYS[2], 0, -1) }
`;

/** After the seven keys named here come three for each change to a journal. */
export const COMMIT = `${COLLECTIONS}
local state, inbox, due, firstMark, audit = unpack(KEYS, 1, 5)
local cards = { entries = KEYS[6], expiry = KEYS[7] }
local commit = cjson.decode(ARGV[1])
local now = commit.now

local revision = redis.call('HGET', state, 'revision') or nil
if revision == commit.revision then return 'committed' end
if revision ~= commit.expected then return 'stale' end
if not revision and redis.call('EXISTS', firstMark) == 1 then return 'stale' end
local waiting = redis.call('LLEN', inbox)
-- A failover has lost events that the worker had read, and the marks that would drop their repeats.
if waiting < commit.consumed then return 'stale' end
local eventsWait = waiting > commit.consumed
if eventsWait and commit.onlyIfCaughtUp then return 'behind' end

redis.call('LTRIM', inbox, commit.consumed, -1)
redis.call('HSET', state, 'revision', commit.revision, 'state', ARGV[2])
if not revision then redis.call('SET', firstMark, 1, 'PX', '${FIRST_COMMIT_MARK_MS}') end

if eventsWait then
  local keepMs = tonumber(commit.keepMs) > ${INBOX_KEEP_MS} and commit.keepMs or '${INBOX_KEEP_MS}'
  redis.call('PEXPIRE', state, keepMs)
  redis.call('PEXPIRE', inbox, keepMs)
  redis.call('ZADD', due, 'NX', now, commit.id)
  if commit.dueAt then redis.call('ZADD', due, 'LT', commit.dueAt, commit.id) end
else
  redis.call('PEXPIRE', state, commit.keepMs)
  if commit.dueAt then redis.call('ZADD', due, commit.dueAt, commit.id) else redis.call('ZREM', due, commit.id) end
end

for index, change in ipairs(commit.journals) do
  local journal = journalAt(5 + 3 * index)
  dropExpired(journal, now)
  if change.type == 'clear' then
    redis.call('DEL', journal.entries, journal.expiry, journal.order)
  elseif change.type == 'remove' then
    remove(journal, change.ids)
  elseif tonumber(change.entry.expiresAt) > tonumber(now) then
    if redis.call('ZADD', journal.order, 'NX', highestScore(journal.order) + 1, change.entry.id) == 1 then
      put(journal, change.entry)
      remove(journal, redis.call('ZRANGE', journal.order, 0, -${MAX_JOURNAL_ENTRIES} - 1))
    end
  end
  expireWithLastEntry(journal, now)
end

if #commit.audit.records > 0 then
  for _, record in ipairs(commit.audit.records) do
    redis.call('XADD', audit, 'MINID', commit.audit.oldest, '*', 'record', record, 'expiresAt', commit.audit.expiresAt)
  end
  redis.call('PEXPIRE', audit, commit.audit.keepMs)
end

if #commit.cards.put + #commit.cards.remove > 0 then
  for _, card in ipairs(commit.cards.put) do put(cards, card) end
  remove(cards, commit.cards.remove)
  dropExpired(cards, now)
  expireWithLastEntry(cards, now)
end
return 'committed'
`;

/** The key does not exist, so this writes nothing, yet it is refused whenever a write would be. */
export const TRY_WRITE = `redis.call('SET', KEYS[1], 1, 'XX')`;

/** INFO goes in a script so that it reaches the primary that holds the keys. It is nil where forbidden. */
export const READ_PRIMARY = `
local info = redis.pcall('INFO', 'replication')
return { type(info) == 'string' and info, redis.call('HGET', KEYS[1], 'revision') }
`;

/** A write for replicas to acknowledge, which leaves nothing behind and works at maxmemory. */
export const TOUCH = `
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], 1)
redis.call('DEL', KEYS[1])
return redis.call('INFO', 'replication')
`;

/** The keys are due indexes. Returns a list of ids for each. */
export const FIND_DUE = `
local found = {}
for index, due in ipairs(KEYS) do found[index] = redis.call('ZRANGEBYSCORE', due, '-inf', ARGV[1]) end
return found
`;

/** After the due index come the two keys of each conversation, and after the two times their ids. */
export const CLAIM_DUE = `
local due, now, retryAt = KEYS[1], tonumber(ARGV[1]), ARGV[2]
local claimed = {}
for index = 1, #ARGV - 2 do
  local id = ARGV[index + 2]
  local dueAt = tonumber(redis.call('ZSCORE', due, id))
  if redis.call('EXISTS', KEYS[2 * index], KEYS[2 * index + 1]) == 0 then
    redis.call('ZREM', due, id)
  elseif dueAt and dueAt <= now then
    redis.call('ZADD', due, retryAt, id)
    table.insert(claimed, id)
  end
end
return claimed
`;

/** Takes the three keys of each journal, and returns a list of entries for each. */
export const READ_JOURNALS = `
local found = {}
for first = 1, #KEYS, 3 do
  local ids = redis.call('ZRANGE', KEYS[first + 2], 0, -1)
  table.insert(found, #ids > 0 and redis.call('HMGET', KEYS[first], unpack(ids)) or {})
end
return found
`;

export const REPLACE_ENTRIES = `${COLLECTIONS}
local journal, change = journalAt(1), cjson.decode(ARGV[1])
dropExpired(journal, change.now)
for _, id in ipairs(change.ids) do
  if redis.call('HEXISTS', journal.entries, id) == 0 then return 0 end
end

local position = redis.call('ZSCORE', journal.order, change.ids[1])
remove(journal, change.ids)
put(journal, change.entry)
redis.call('ZADD', journal.order, position, change.entry.id)
dropExpired(journal, change.now)
expireWithLastEntry(journal, change.now)
return 1
`;

export const SET_BOOKMARK = `${COLLECTIONS}
local values, order = unpack(KEYS)
redis.call('HSET', values, ARGV[1], ARGV[2])
redis.call('ZADD', order, highestScore(order) + 1, ARGV[1])
for _, oldest in ipairs(redis.call('ZRANGE', order, 0, -${MAX_BOOKMARKS} - 1)) do
  redis.call('HDEL', values, oldest)
  redis.call('ZREM', order, oldest)
end
`;

/**
 * The one operation that must not run twice, so the client that carries it never resends. After the
 * amount comes each counter's window. Returns each counter's total, and the time that it has left.
 */
export const COUNT = `
local function add(counter, amount, windowMs)
  -- Changes nothing, but counts as a write.
  if amount ~= 0 then redis.call('GETEX', counter) end
  if amount > 0 then redis.call('SET', counter, 0, 'PX', windowMs, 'NX') end
  local total = tonumber(redis.call('GET', counter))
  if not total or amount == 0 then return total or 0 end
  total = math.max(total + amount, 0)
  redis.call('SET', counter, string.format('%.0f', total), 'KEEPTTL')
  return total
end

local counts = {}
for index, counter in ipairs(KEYS) do
  counts[index] = { add(counter, tonumber(ARGV[1]), ARGV[index + 1]), math.max(redis.call('PTTL', counter), 0) }
end
return counts
`;
