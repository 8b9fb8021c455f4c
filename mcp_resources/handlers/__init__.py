"""The handler base class, the registry, the decorators, and one module per type."""
