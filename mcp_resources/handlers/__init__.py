"""The plug-in API: the base class, the context, the registry and the decorators."""
