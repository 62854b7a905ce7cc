-- Takes :scopes (prefixes). Gives the number and vector of every row in them.
SELECT number, vector FROM json_each(:scopes) AS prefix
CROSS JOIN facts ON scope >= prefix.value AND scope < prefix.value || '~'
CROSS JOIN vectors USING (number)
