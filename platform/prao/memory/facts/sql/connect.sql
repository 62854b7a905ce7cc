-- For each connection. A commit survives a power cut, and what is deleted is overwritten.
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
