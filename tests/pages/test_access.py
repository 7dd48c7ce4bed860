import pytest

from pages.server.access import read_allow_list
from shadowprice import InputError

AUTH = dict.fromkeys(("redirect_uri", "client_id", "client_secret", "server_metadata_url"), "x")
AUTH["cookie_secret"] = "s" * 32


@pytest.mark.parametrize(
    ("claims", "is_admitted"),
    [
        ({"email": "Ann@Example.com"}, True),
        ({"email": "bob@partner.org", "email_verified": True}, True),
        ({"email": "eve@partner.org"}, False),
        ({"email": "ann@example.com", "email_verified": False}, False),
        ({"email": "ann@example.com", "email_verified": "false"}, False),
        ({"email": "ann@notexample.com"}, False),
        ({"email": "ann@example.com.other.org"}, False),
        ({"email": "ann@example.com@other.org"}, False),
        ({"name": "ann@example.com"}, False),
    ],
)
def test_only_listed_addresses_and_domains_are_admitted(claims, is_admitted):
    secrets = {"auth": AUTH, "shadowprice": {"allowed": ["example.com", "Bob@partner.org"]}}
    assert read_allow_list(secrets).admits(claims) == is_admitted


@pytest.mark.parametrize(
    ("auth", "allowed", "message"),
    [
        (AUTH | {"client_id": ""}, ["a.org"], "lacks client_id"),
        (AUTH | {"cookie_secret": "secret"}, ["a.org"], "could be guessed"),
        (AUTH, [], "needs a list"),
        (AUTH, "a.org", "needs a list"),
        (AUTH, ["*"], "neither"),
    ],
)
def test_half_made_sign_in_settings_are_refused(auth, allowed, message):
    with pytest.raises(InputError, match=message):
        read_allow_list({"auth": auth, "shadowprice": {"allowed": allowed}})
