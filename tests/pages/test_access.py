import pytest

from pages.server.access import read_allow_list
from shadowprice import InputError

AUTH = dict.fromkeys(("redirect_uri", "client_id", "client_secret", "server_metadata_url"), "x")
AUTH["cookie_secret"] = "s" * 32


GOOGLE = {"iss": "https://accounts.google.com", "email_verified": True}
OURS = {"iss": "https://login.example.com/"}


def allow_list(**lists):
    lists = {"allowed": ["example.com", "Bob@partner.org"], **lists}
    return read_allow_list({"auth": AUTH, "shadowprice": lists})


@pytest.mark.parametrize(
    ("claims", "is_admitted"),
    [
        ({"email": "Ann@Example.com"}, True),
        ({"email": "bob@partner.org", "email_verified": "true"}, True),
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
    assert (allow_list().refusal({"email_verified": True} | claims) is None) == is_admitted


@pytest.mark.parametrize(
    ("claims", "unless_trusted", "if_trusted"),
    [
        (OURS | {"email": "ann@example.com"}, False, True),
        (OURS | {"email": "ann@example.com", "email_verified": False}, False, False),
        ({"iss": "https://other.org", "email": "ann@example.com"}, False, False),
        (GOOGLE | {"email": "ann@example.com"}, False, True),
        (GOOGLE | {"email": "ann@example.com", "hd": "other.org"}, False, True),
        (GOOGLE | {"email": "ann@example.com", "hd": "example.com"}, True, True),
        (GOOGLE | {"email": "bob@partner.org"}, True, True),
    ],
)
def test_a_doubtful_token_needs_a_trusted_issuer(claims, unless_trusted, if_trusted):
    trusting = allow_list(trusted_issuers=["https://login.example.com", GOOGLE["iss"]])
    assert (allow_list().refusal(claims) is None) == unless_trusted
    assert (trusting.refusal(claims) is None) == if_trusted


def test_a_token_without_an_address_is_given_the_remedy():
    assert "the claim 'email' in its ID token" in allow_list().refusal(OURS | {"sub": "17"})


def test_an_address_outranks_its_domain():
    allowed = allow_list(read_only=["cleo@example.com", "partner.org"])
    people = ("ann@example.com", "Cleo@example.com", "bob@partner.org", "dan@partner.org")
    assert [allowed.may_change(x) for x in people] == [True, False, True, False]
    assert allowed.refusal({"email": "dan@partner.org", "email_verified": True}) is None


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
