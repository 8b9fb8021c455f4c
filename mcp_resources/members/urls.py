"""Password pages for a site that has none. Include them at ``accounts/``.

``mcp_resources.urls`` leaves them out, since they would get round a site's second factor.
"""

from django.urls import path

from mcp_resources.members import sessions

urlpatterns = [
    path("login/", sessions.sign_in, name="login"),
    path("logout/", sessions.sign_out, name="logout"),
    path("password/", sessions.change_password, name="password_change"),
]
