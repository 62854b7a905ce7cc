-- Takes :keys. Gives the key and vector of each.
SELECT key, vector FROM facts JOIN vectors USING (number) WHERE key IN (SELECT value FROM json_each(:keys))
