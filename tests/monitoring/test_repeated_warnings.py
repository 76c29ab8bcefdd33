import logging

from tradewind.monitoring.logs import OnceAMinute


def test_the_same_warning_is_shown_once_a_minute_and_an_error_every_time():
    quiet = OnceAMinute()

    def is_shown(second, cause="the disk is full", level=logging.WARNING):
        fields = {"created": second, "levelno": level, "msg": "It waits: %s", "args": (OSError(cause),)}
        return quiet.filter(logging.makeLogRecord(fields))

    assert [is_shown(second) for second in (0, 1, 59, 60, 61)] == [True, False, False, True, False]
    assert is_shown(62, "it is locked") and is_shown(63, level=logging.ERROR) and is_shown(64, level=logging.ERROR)
