import typer

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
def python(arguments: list[str]) -> None:
    """Run a Python file, or -m MODULE, with Airflow's names and the installation's Variables and Connections."""
    from tradewind.local import run_python

    run_python(arguments)
