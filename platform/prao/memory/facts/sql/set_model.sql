-- Takes :name.
REPLACE INTO model VALUES (1, :name)
