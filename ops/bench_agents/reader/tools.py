from random import Random

from prao import tool

WORDS = ["invoice", "parcel", "was", "sent", "to", "the", "depot", "late", "and", "paid", "in", "March"]


@tool(effect="read")
def read_page(number: int) -> str:
    """Read one page of the archive."""
    return " ".join(Random(number).choices(WORDS, k=400))
