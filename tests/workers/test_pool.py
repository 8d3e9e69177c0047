import queue
import time

import rq

from events.values import Stage
from orchestrator.domain.room import Room
from workers.pool import Pool


def test_a_run_outlasts_rqs_default_time_limit(monkeypatch):
    monkeypatch.setattr(rq.Queue, "DEFAULT_TIMEOUT", 1)
    endings = queue.Queue()

    def perform(card_id, run_id, worker):
        try:
            # In steps, since RQ's limit cannot break into a sleep.
            for _ in range(30):
                time.sleep(0.05)
        except Exception as error:
            endings.put(error)
        else:
            endings.put(run_id)

    pool = Pool(None, "test", Room(agents=1), perform)
    pool.start()
    try:
        pool.enqueue("spt_1", "run_1", Stage.IMPLEMENT)
        assert endings.get(timeout=60) == "run_1"
    finally:
        pool.close()
