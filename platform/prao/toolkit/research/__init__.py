"""Research: searching, reading, and citations that code has checked."""
