import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prao.memory.facts.names import name_key, names_in


@pytest.mark.parametrize(
    "spellings",
    [
        ["Acme, Inc.", "ACME", " acme  corp ", "Acme Co., Ltd.", "Acmé GmbH", "Acme™", '"Acme Inc."'],
        ["José Núñez", "jose nunez", "Jose-Nunez", "jose_nunez", "Jose\u0301\u00a0Nunez"],
        ["I.B.M.", "IBM", "I B M"],
        ["Open AI", "OpenAI"],
        ["O'Brien", "O\u2019Brien", "obrien"],
        ["Johnson & Johnson", "johnson and johnson"],
        ["AT&T", "AT & T", "at&t inc."],
        ["Order #1041", "order 1041", "ORDER-1041", "order1041"],
        ["Ann@Example.com", "ann@example.com "],
        ["Amazon.com, Inc.", "amazon.com"],
        ["Straße", "STRASSE"],
        ["Ørsted", "orsted"],
        ["ЮЖНЫЙ", "южный"],
    ],
)
def test_spellings_of_one_name_merge(spellings):
    assert len(set(map(name_key, spellings))) == 1


@pytest.mark.parametrize(
    "names",
    [
        ["C", "C++", "C#"],
        ["order 1041", "order 1042"],
        ["a.b@x.com", "ab@x.com", "a_b@x.com", "a+b@x.com", "josé@x.com", "jose@x.com"],
        ["1.5", "15", "1 5", "1,5", "-15", "1-5", ".15", "15%", "$15", "€15"],
        ["v1.10", "v11.0", "10.0.1.11", "10.0.11.1"],
        ["A", "A+", "A-"],
        [".NET", "net"],
        ["Ann A.", "Anna"],
        ["my-shop.com", "myshop.com", "myshop.co", "myshop"],
        ["https://x.io/aB", "https://x.io/ab", "src/a_b.py", "src/ab.py"],
        ["Cisco", "Cis", "Inc", "Co"],
        ["", "?", "!", "...", "🙂", "🙁"],
        ["かき", "かぎ", "मल", "माल", "мой", "мои"],
        ["10²", "102"],
    ],
)
def test_different_names_stay_apart(names):
    assert len(set(map(name_key, names))) == len(names)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("What is Acme's plan?", "ACME, Inc."),
        ("Lunch at McDonald's.", "McDonalds"),
        ("Write to <ann@example.com>, please.", "ann@example.com"),
        ('{"item":"order #1041"}', "Order 1041"),
        ("Who knows C++?", "c++"),
        ("Is the Bank of New York open", "bank of new york"),
        ("我想去北京大学看看", "北京大学"),
    ],
)
def test_a_name_is_found_in_a_text(text, name):
    assert name_key(name) in names_in(text)


def test_part_of_a_word_is_no_mention():
    assert names_in("Annual order 10411 in C++").isdisjoint(map(name_key, ["Ann", "order 1041", "C"]))


@settings(derandomize=True)
@given(st.text())
def test_any_text_mentions_itself_and_only_blank_text_has_an_empty_key(text):
    assert name_key(text) in names_in(text)
    assert bool(name_key(text)) == bool(text.strip())
