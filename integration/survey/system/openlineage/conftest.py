set_transport_variable = None
