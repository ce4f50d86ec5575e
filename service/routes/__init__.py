"""The routes, by resource. Each declares its types, calls the application and returns."""
