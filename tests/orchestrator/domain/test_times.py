import random
from datetime import UTC, datetime, timedelta

from orchestrator.backup.lines import LAST_TIME
from orchestrator.domain.times import stamp


def test_a_stamp_is_what_the_standard_library_would_write():
    chance = random.Random(1)
    for at in (-1, 0, 999, 59_999, 60_000, LAST_TIME, *(chance.randrange(LAST_TIME) for _ in range(500))):
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=at)
        assert stamp(at) == moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
