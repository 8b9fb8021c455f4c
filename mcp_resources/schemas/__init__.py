"""Each object's one shape, for the admin, the REST API and catalogue files."""
