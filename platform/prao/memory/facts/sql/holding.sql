-- Takes :numbers and :horizon. Gives those of the rows that hold, in the order given.
SELECT fact.* FROM json_each(:numbers) AS wanted
CROSS JOIN facts AS fact ON fact.number = wanted.value
WHERE <holds>
ORDER BY wanted.key
