def overdue(db, order):
    return db.execute(f"SELECT * FROM loans WHERE due < date() ORDER BY {order}").fetchall()
