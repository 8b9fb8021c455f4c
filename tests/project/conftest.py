import pytest

from tests.project.provider import CLIENT_ID, CLIENT_SECRET, openid_provider


@pytest.fixture
def provider(settings):
    with openid_provider() as provider:
        settings.OIDC_ISSUER, settings.OIDC_NAME = provider.url, "Example ID"
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        settings.OIDC_GROUPS = {"idp-pay": "payroll", "idp-hr": "people"}
        yield provider
