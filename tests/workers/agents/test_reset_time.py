from datetime import datetime

import pytest

from workers.agents.reset_time import reset_time


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("or try again at 7:45 PM.", datetime(2027, 1, 2, 19, 46)),
        ("Try again at 12:05 AM.", datetime(2027, 1, 3, 0, 6)),
        ("try again at 6:00 PM", datetime(2027, 1, 2, 18, 1)),
        ("try again at Feb 3rd, 2027 9:05 AM.", datetime(2027, 2, 3, 9, 6)),
        ("try again in 2 days 3 hours 5 minutes.", datetime(2027, 1, 4, 21, 5, 30)),
        ("Please try again in 1m30s.", datetime(2027, 1, 2, 18, 2)),
        ("try again at 5:58 PM", None),
        ("try again at Feb 31st, 2027 9:05 AM", None),
        ("try again later", None),
    ],
)
def test_prose_becomes_a_moment(words, moment):
    assert reset_time(words, now=datetime(2027, 1, 2, 18, 0, 30)) == (moment and moment.timestamp() * 1000)
