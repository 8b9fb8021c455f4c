"""Encryption under the site's ``SECRET_KEY``, which rotates through ``SECRET_KEY_FALLBACKS``."""

import base64

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac


def cipher(purpose: str) -> MultiFernet:
    """Encrypts under the current key, and decrypts under any. Each purpose has its own keys."""
    keys = (
        salted_hmac(f"mcp_resources.{purpose}", "", secret, algorithm="sha256").digest()
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])
