"""The built-in types and their back ends."""
