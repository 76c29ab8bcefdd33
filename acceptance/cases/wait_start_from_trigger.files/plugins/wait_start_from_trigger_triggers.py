from airflow.triggers.base import BaseTrigger, TaskFailedEvent, TaskSkippedEvent, TaskSuccessEvent, TriggerEvent


class Echo(BaseTrigger):
    def __init__(self, word):
        super().__init__()
        self.word = word

    def serialize(self):
        return "wait_start_from_trigger_triggers.Echo", {"word": self.word}

    async def run(self):
        if self.word == "raise":
            raise OSError("connection reset")
        endings = {"succeed": TaskSuccessEvent, "skip": TaskSkippedEvent, "fail": TaskFailedEvent}
        yield endings[self.word](xcoms={"said": self.word}) if self.word in endings else TriggerEvent(self.word)
