"""The phrases that hints share."""

import pytest
from protoagent_guest.explain.wording import listing, nearest, shape


@pytest.mark.parametrize(
    ("word", "names", "found"),
    [
        ("per_page", ["perPage", "page"], ["perPage"]),
        ("titel", ["title", "titles"], ["title"]),
        ("get", ["a_get", "b_get", "c_get", "d_get"], ["a_get", "b_get", "c_get"]),
        ("assigne", ["assignee", "author"], ["assignee"]),
        ("items", ["issues", "total"], []),
        ("same", ["same"], []),
    ],
)
def test_nearest(word, names, found):
    assert nearest(word, names) == found


def test_a_listing_is_bounded():
    assert listing(["x" * 100] * 32) == ", ".join(["x" * 60] * 30) + " and 2 more"


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({}, "an empty dict"),
        ({"token": "secret"}, "a dict with the keys 'token'"),
        ([], "[]"),
        ([[[1]]], "a list of 1, whose first item is a list of 1, whose first item is of type list"),
        (None, "None"),
        (3, "of type int"),
    ],
)
def test_shape(value, words):
    assert shape(value) == words
