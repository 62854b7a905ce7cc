-- Takes :after (a key) and :limit. Gives the next rows.
SELECT * FROM facts WHERE key > :after ORDER BY key LIMIT :limit
