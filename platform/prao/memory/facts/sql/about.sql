-- Takes :entities (prefixes), :horizon and :limit. Gives the entities' own rows, then those that point at them.
WITH touching AS (
    SELECT number, 0 AS inward FROM json_each(:entities) AS prefix
    CROSS JOIN facts ON head >= prefix.value AND head < prefix.value || '~'
    UNION ALL
    SELECT number, 1 FROM json_each(:entities) AS prefix
    CROSS JOIN facts ON tail >= prefix.value AND tail < prefix.value || '~'
)
SELECT fact.* FROM (SELECT number, min(inward) AS inward FROM touching GROUP BY number)
CROSS JOIN facts AS fact USING (number)
WHERE <holds>
ORDER BY inward, fact.position DESC LIMIT :limit
