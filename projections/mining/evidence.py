"""SQL that the queries on the mined tables share."""

# In SQL over `sessions` and `view_sessions`: a session counts as one with its subagents and its forks.
FAMILY = "coalesce(parent, fork_of, id)"
# In SQL over `attempts`: it has a safe remedy, and the user objected to no part of that, in any session.
# A person speaks to a subagent's parent. There, what names the change counts, and whatever they say next to it.
ADVISED = """(fixed AND NOT EXISTS (
    SELECT 1 FROM changes AS own JOIN changes AS other USING (lesson, kind, new)
    WHERE own.position = attempts.position AND (other.objected OR EXISTS (
        SELECT 1 FROM view_sessions AS child JOIN sessions AS above ON above.id = child.parent
        JOIN objections AS said ON said.session = above.key AND said.at >= other.at
        WHERE child.session = other.session AND iif(said.term IN ('', '*'),
            said.since <= other.at AND (said.term = '*' OR other.position = own.position),
            instr(other.terms, ' ' || said.term || ' '))))))"""
