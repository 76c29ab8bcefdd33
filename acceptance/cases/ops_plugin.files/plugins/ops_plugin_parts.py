from airflow.plugins_manager import AirflowPlugin
from airflow.sdk import BaseOperator, BaseOperatorLink


def shout(text):
    return text.upper()


class Console(BaseOperatorLink):
    name = "Console"

    def get_link(self, operator, *, ti_key):
        return f"https://console.example/{operator.text}/{ti_key.task_id}"


class Echo(BaseOperator):
    template_fields = ("text",)
    operator_extra_links = (Console(),)

    def __init__(self, text, **kwargs):
        super().__init__(**kwargs)
        self.text = text

    def execute(self, context):
        if self.text == "fail":
            raise ValueError(self.text)
        return self.text


class Plugin(AirflowPlugin):
    name = "ops_plugin"
    macros = [shout]
