-- Ids take their short form.
UPDATE ids SET id = short_id(id) WHERE id != short_id(id);
UPDATE erased SET id = short_id(id) WHERE id != short_id(id);

-- A cursor is too large a row for a table without rowids, which left half of its pages empty.
CREATE TABLE new_sources (key TEXT NOT NULL UNIQUE, path TEXT, host TEXT, session TEXT, cursor BLOB NOT NULL);
INSERT INTO new_sources SELECT * FROM sources;
DROP TABLE sources;
ALTER TABLE new_sources RENAME TO sources;
