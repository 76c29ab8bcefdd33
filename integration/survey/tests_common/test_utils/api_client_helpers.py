def _needs_a_server(*args, **kwargs):
    raise NotImplementedError("The examples are loaded, never run")


create_airflow_connection = delete_airflow_connection = make_authenticated_rest_api_request = _needs_a_server
