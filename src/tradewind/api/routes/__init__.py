"""One module for each resource. `api.app.ROUTERS` lists them."""
