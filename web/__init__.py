"""The local page: routes and static files."""
