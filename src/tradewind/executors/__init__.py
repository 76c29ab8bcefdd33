"""Where jobs run: a supervisor that forks a fresh process for each, and the control world's end of its socket."""
