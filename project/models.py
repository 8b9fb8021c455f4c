"""Who a user is at the OpenID provider."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from mcp_resources.core import crypto


class Identity(models.Model):
    """Only the issuer and subject identify a person: a name or an address can change hands."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    issuer = models.CharField(max_length=255)
    subject = models.CharField(max_length=255)
    # When the provider last vouched for the user, and when it was last asked to.
    confirmed_at = models.DateTimeField(default=timezone.now)
    asked_at = models.DateTimeField(default=timezone.now)
    sealed_refresh_token = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("issuer", "subject", name="one_user_per_subject")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"

    @property
    def refresh_token(self) -> str:
        """The provider's token. Raises ``InvalidToken`` if its ``SECRET_KEY`` is gone."""
        return crypto.cipher("provider").decrypt(self.sealed_refresh_token).decode()

    @refresh_token.setter
    def refresh_token(self, token: str) -> None:
        self.sealed_refresh_token = crypto.cipher("provider").encrypt(token.encode()).decode()
