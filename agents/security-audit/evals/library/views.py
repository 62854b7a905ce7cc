from loans import overdue


def reminders(db):
    return overdue(db, "due")


def report(db, request):
    return overdue(db, request.args["sort"])
