"""What is asked of OpenCode's database. Its `event` table is not used, since only some versions fill it."""

from forge.events.hosts.base import Tables

# No index has the time of a change, but only a session's last message and the newest parts change in place.
_SESSIONS = """
SELECT id, time_updated, coalesce(parts, 0) + coalesce((
    SELECT time_created + time_updated FROM message WHERE session_id = session.id
    ORDER BY time_created DESC, id DESC LIMIT 1), 0)
FROM session LEFT JOIN (
    SELECT session_id, sum(time_updated) AS parts
    FROM (SELECT session_id, time_updated FROM part ORDER BY rowid DESC LIMIT 500) GROUP BY session_id
) ON session_id = id
"""

_OWN = "FROM message WHERE session_id = :session"
_OTHER_HAS = "EXISTS (SELECT 1 FROM message WHERE session_id = other.id AND time_created = ({}))".format
_FIRST = f"SELECT min(time_created) {_OWN}"
_LAST_COPY = f"SELECT max(time_created) {_OWN} AND time_created < session.time_created"

# A fork does not name its original. Its copies have new ids, but keep their times, which are earlier than its own.
_SESSION = f"""
SELECT json_object(
    'type', 'Session', 'id', id, 'parent', parent_id, 'directory', directory, 'title', title, 'version', version,
    'created', time_created, 'updated', time_updated, 'read_until', :since,
    'kept_until', coalesce((SELECT max(time_created) {_OWN} AND time_created <= :since), 0),
    'original', CASE WHEN :since = 0 AND ({_FIRST}) < time_created THEN (
        SELECT other.id FROM session AS other WHERE other.time_created < session.time_created
        AND {_OTHER_HAS(_LAST_COPY)} ORDER BY other.time_created, other.id LIMIT 1) END,
    'has_twin', json(CASE WHEN :since = 0 AND ({_FIRST}) >= time_created AND EXISTS (
        SELECT 1 FROM session AS other WHERE other.id < session.id
        AND other.time_created BETWEEN session.time_created - 1000 AND ({_FIRST}) AND {_OTHER_HAS(_FIRST)}
    ) THEN 'true' ELSE 'false' END))
FROM session WHERE id = :session
"""

# A prompt that was typed during a reply waits for its end, since it may begin the next turn.
_UNFINISHED = f"""
SELECT CASE WHEN json_extract(data, '$.time.completed') IS NULL THEN time_created END {_OWN}
AND CASE WHEN json_valid(data) THEN json_extract(data, '$.role') = 'assistant' END
ORDER BY time_created DESC, id DESC LIMIT 1
"""
_PARTS = """
SELECT group_concat(part) FROM (
    SELECT CASE WHEN json_valid(data) THEN json_remove(
        data, '$.url', '$.state.attachments', '$.state.metadata.output', '$.state.metadata.diagnostics'
    ) ELSE '{"type":"(damaged)"}' END AS part
    FROM part WHERE message_id = this.id ORDER BY id)
"""
# A prompt gets its time before it is stored, so a later reply can be stored first. Its rowid shows that.
_MESSAGES = f"""
SELECT max(time_created, :since) AS place, time_created, id, '{{"type":"Message","created":' || time_created
    || ',"ties":' || (SELECT count(*) {_OWN} AND time_created = this.time_created AND id < this.id)
    || ',"is_last":' || iif(time_created = (SELECT max(time_created) {_OWN}), 'true', 'false')
    || ',"info":' || iif(json_valid(data), json_remove(data, '$.summary.diffs', '$.system'), data)
    || ',"parts":[' || coalesce(({_PARTS}), '') || ']}}'
FROM message AS this WHERE session_id = :session AND time_created <= coalesce(({_UNFINISHED}), 1e18)
AND (time_created >= :since OR rowid > (SELECT max(rowid) {_OWN} AND time_created = :since))
"""

_ROWS = f"""
SELECT place, record FROM (
    SELECT :since AS place, -1 AS time, '' AS id, record FROM (SELECT ({_SESSION}) AS record) WHERE record IS NOT NULL
    UNION ALL {_MESSAGES})
ORDER BY time, id
"""

TABLES = Tables(("session", "message", "part"), _SESSIONS, _ROWS)
