-- Takes :scopes (prefixes), :horizon and :limit. Gives rows, the newest first.
SELECT fact.* FROM json_each(:scopes) AS prefix
CROSS JOIN facts AS fact ON scope >= prefix.value AND scope < prefix.value || '~'
WHERE <holds>
ORDER BY fact.position DESC LIMIT :limit
