"""Sign in, sign out and change a password: Django's own views, with plain pages."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _

from mcp_resources.members import login_page, stale_forms

SIGNED_OUT = "mcp_signed_out"
"""A key in the session of a visitor who chose to sign out, and so may want another account."""


class _SignIn(views.LoginView):
    template_name = "mcp_resources/members/sign_in.html"
    extra_context = {"title": _("Sign in")}

    def get_default_redirect_url(self) -> str:
        return login_page.landing_url()


class _SignOut(views.LogoutView):
    template_name = "mcp_resources/members/signed_out.html"
    extra_context = {"title": _("You are signed out")}

    def post(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        response = super().post(request, *args, **kwargs)
        request.session[SIGNED_OUT] = True
        return response


class _ChangePassword(views.PasswordChangeView):
    template_name = "mcp_resources/members/password.html"
    title = _("Change your password")
    success_url = reverse_lazy("mcp_resources:account")

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        messages.success(self.request, _("Your password is changed."), fail_silently=True)
        return response


sign_in = stale_forms.protect(_SignIn.as_view())
sign_out = login_not_required(stale_forms.protect(_SignOut.as_view()))
change_password = stale_forms.protect(_ChangePassword.as_view())
