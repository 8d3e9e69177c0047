from workers.processes.watch import Ending, Watch


def pass_time(watch, seconds):
    return [watch.tick(0.25) for _ in range(seconds * 4)][-1]


def test_a_night_asleep_trips_no_limit():
    watch = Watch(timeout_seconds=60, silence_seconds=10)
    assert watch.tick(8 * 3600) is None
    assert pass_time(watch, 9) is None
    assert pass_time(watch, 1) is Ending.SILENT


def test_progress_puts_off_the_silence_limit_but_not_the_total_one():
    watch = Watch(timeout_seconds=20, silence_seconds=10)
    for _ in range(2):
        assert pass_time(watch, 9) is None
        watch.note_progress()
    assert pass_time(watch, 2) is Ending.TIMED_OUT


def test_a_finished_process_gets_a_short_grace_unless_it_takes_up_work_again():
    watch = Watch(timeout_seconds=600, silence_seconds=60)
    watch.note_progress(finished=True)
    assert pass_time(watch, 4) is None
    watch.note_progress()
    assert pass_time(watch, 30) is None
    watch.note_progress(finished=True)
    assert pass_time(watch, 5) is Ending.LINGERED
