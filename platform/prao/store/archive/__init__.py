"""The archive: ended runs in SQLite or PostgreSQL. SQLAlchemy is imported only once `link` opens it."""
