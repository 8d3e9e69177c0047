"""The peer of `handoff`: a DBOS queue on SQLite, in a process of its own, with a full backlog.

Arguments: slots, the polling interval (0 for its default), and each job's seconds. Prints JSON.
"""

import json
import sys
import tempfile
import threading
import time

IDLE_SECONDS = 5


def main(slots: int, polling: float, lengths: list[float]) -> None:
    from dbos import DBOS

    starts: list[float] = []
    ends: list[float] = []
    filled = threading.Event()

    @DBOS.workflow()
    def job(seconds: float) -> None:
        filled.wait()
        starts.append(time.time())
        time.sleep(seconds)
        ends.append(time.time())

    with tempfile.TemporaryDirectory() as folder:
        DBOS(config={"name": "peer", "system_database_url": f"sqlite:///{folder}/db", "log_level": "ERROR"})
        DBOS.launch()
        pace = {"polling_interval_sec": polling} if polling else {}
        queue = DBOS.register_queue("jobs", global_concurrency=slots, **pace)
        for seconds in lengths:
            queue.enqueue(job, seconds)
        filled.set()
        while len(ends) < len(lengths):
            time.sleep(0.5)
        before = time.process_time()
        time.sleep(IDLE_SECONDS)
        idle = (time.process_time() - before) / IDLE_SECONDS * 100
        DBOS.destroy()
    print(json.dumps({"starts": starts, "ends": ends, "idle_percent": idle}))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), list(map(float, sys.argv[3:])))
