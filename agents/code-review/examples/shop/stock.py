def copies_left(db, isbn):
    row = db.execute("SELECT copies FROM stock WHERE isbn = ?", (isbn,)).fetchone()
    return row[0] if row else 0
