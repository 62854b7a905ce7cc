import base64
import pickle
import random


def basket(cookie):
    return pickle.loads(base64.b64decode(cookie))


def history(db, customer):
    return db.execute("SELECT * FROM orders WHERE customer = '" + customer + "'").fetchall()


def retry_delay(attempt):
    return 2**attempt * random.random()
