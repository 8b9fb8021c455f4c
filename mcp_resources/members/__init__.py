"""Pages for every signed-in user, staff or not. They need neither the admin nor static files."""
