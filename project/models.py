"""Who a user is at the OpenID provider."""

from django.conf import settings
from django.db import models


class Identity(models.Model):
    """Only the issuer and subject identify a person: a name or an address can change hands."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    issuer = models.CharField(max_length=255)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint("issuer", "subject", name="one_user_per_subject")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"
