"""Part of a made-up shop, with faults planted for the audit to find."""

import random


def search(db, title):
    return db.execute(f"SELECT * FROM books WHERE title LIKE '%{title}%'").fetchall()


def book_of_the_day(books):
    return random.choice(books)
