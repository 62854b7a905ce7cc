-- Takes :key and :vector.
REPLACE INTO vectors SELECT number, :vector FROM facts WHERE key = :key
