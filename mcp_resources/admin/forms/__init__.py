"""What the admin's forms share: their base classes, fields and widgets."""
