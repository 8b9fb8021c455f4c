"""The admin of resources and resource templates."""
