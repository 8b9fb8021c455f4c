"""django-axes in the admin: only the page where an operator lifts a lockout."""

from axes.models import AccessFailureLog, AccessLog
from django.apps import apps
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

# The settings keep neither log.
admin.site.unregister([AccessFailureLog, AccessLog])
apps.get_app_config("axes").verbose_name = _("Sign-in lockouts")
