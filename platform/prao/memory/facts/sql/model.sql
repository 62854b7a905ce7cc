-- Gives the embedding model's name, or no row.
SELECT name FROM model
