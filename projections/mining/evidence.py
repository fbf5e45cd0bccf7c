"""SQL that the queries on the mined tables share."""

# In SQL over `sessions` and `view_sessions`: a session counts as one with its subagents and its forks.
# A teammate's ids end in their origin. A transcript's id is the same wherever it is read, so there that is left off.
FAMILY = """iif(sessions.team IS NOT NULL
        AND EXISTS (SELECT 1 FROM streams WHERE streams.session = sessions.key AND part IS NOT NULL),
    replace(coalesce(parent, fork_of, id), '@' || sessions.origin, ''), coalesce(parent, fork_of, id))"""
# A person speaks to a subagent's parent. There, what names the change counts, and whatever they say next to it.
_SAID_ABOVE = """SELECT 1 FROM view_sessions AS child JOIN sessions AS above ON above.id = child.parent
    JOIN objections AS said ON said.session = above.key AND said.at >= other.at WHERE child.session = other.session"""
# The positions of the failures whose remedy has a part that the user objected to, in any session.
OPPOSED = f"""(SELECT position FROM changes WHERE (lesson, kind, new) IN (
    SELECT lesson, kind, new FROM changes AS other WHERE objected OR EXISTS ({_SAID_ABOVE} AND said.term != ''
        AND iif(said.term = '*', said.since <= other.at, instr(other.terms, ' ' || said.term || ' ')))))"""
# And of those that an objection followed, which may have been about something else.
DOUBTED = f"""(SELECT position FROM changes AS other
    WHERE EXISTS ({_SAID_ABOVE} AND said.term = '' AND said.since <= other.at))"""
# In SQL over `attempts`: it has a safe remedy that still stands.
ADVISED = f"(fixed AND attempts.position NOT IN {OPPOSED} AND attempts.position NOT IN {DOUBTED})"
# The keys of the sessions that were recorded on this installation and meet a condition. Only they are quoted unasked.
OURS = """(SELECT session FROM view_sessions WHERE {} AND session IN (
    SELECT key FROM sessions WHERE origin IN (SELECT value FROM meta WHERE meta.key GLOB 'origin*')))"""
