"""One function per change, with its permission, validation, transaction and history.

Each takes ``user``: the operator, or ``permissions.SYSTEM`` for a management command.
Each raises ``PermissionDenied``, a ``ValidationError`` keyed by the catalogue file's field
names, or ``Conflict``, and then has changed nothing.
"""
