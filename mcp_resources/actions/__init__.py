"""One function per change, with its permission, validation, transaction and history.

Each takes ``user``: the operator, or None for a management command, which may do anything.
Each raises ``PermissionDenied``, a ``ValidationError`` keyed by the catalogue file's field
names, or ``Conflict``, and then has changed nothing.
"""
