-- Takes :runs and :scopes (whole keys). Vectors go with their rows.
DELETE FROM facts
WHERE run IN (SELECT value FROM json_each(:runs)) OR scope IN (SELECT value FROM json_each(:scopes))
