from stock import copies_left


def can_order(db, isbn, wanted):
    return copies_left(db, isbn) >= wanted
