"""The common mail providers: their IMAP hosts, and how each lets a program log in."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple

_MICROSOFT_URL = "https://login.microsoftonline.com/{tenant}/oauth2/v2.0"


class OAuthDefaults(NamedTuple):
    """What pkb knows of a provider's OAuth service."""

    settings: Mapping[str, object]
    """Default values for `[sources.NAME.login]`."""
    parameters: Mapping[str, str | None] = {}
    """Extra query parameters of the login page. None removes one that the SDK would send."""
    redirect_host: str = "127.0.0.1"
    needs_client_secret: bool = False


# Google's device flow does not grant this scope, and its token endpoint wants a secret even of a desktop app.
_GOOGLE = OAuthDefaults(
    {
        "authorization_url": "https://accounts.google.com/o/oauth2/v2/auth",
        "token_url": "https://oauth2.googleapis.com/token",
        "revocation_url": "https://oauth2.googleapis.com/revoke",
        "scopes": ["https://mail.google.com/"],
    },
    parameters={"access_type": "offline", "prompt": "consent"},
    needs_client_secret=True,
)
# The SDK's `prompt=consent` would stop each user who may not consent, even after an administrator has done so.
# Microsoft's portal takes no http:// address but `localhost`.
_MICROSOFT = OAuthDefaults(
    {
        "authorization_url": f"{_MICROSOFT_URL}/authorize",
        "token_url": f"{_MICROSOFT_URL}/token",
        "device_url": f"{_MICROSOFT_URL}/devicecode",
        "scopes": ["https://outlook.office.com/IMAP.AccessAsUser.All", "offline_access"],
    },
    parameters={"prompt": None},
    redirect_host="localhost",
)


class Provider(NamedTuple):
    name: str
    host: str
    domains: str
    """Patterns for the domains of its mail addresses, separated by spaces."""
    password: str | None = "an app password"
    """What the provider accepts in place of OAuth, in words for the user. None if it accepts only OAuth."""
    oauth: OAuthDefaults | None = None
    tenant: str = "common"

    def serves(self, domain: str) -> bool:
        return any(fnmatchcase(domain.lower(), pattern) for pattern in self.domains.split())


def _with_endings(**endings: str) -> str:
    """Expands `live="com de"` to "live.com live.de"."""
    return " ".join(f"{name}.{ending}" for name in endings for ending in endings[name].split())


_AFTER_ENABLING = "a password, once IMAP is turned on in its settings"
_AUTHORIZATION_CODE = "the authorization code that it shows when IMAP is turned on"
PROVIDERS = (
    Provider("gmail", "imap.gmail.com", "gmail.com googlemail.com", oauth=_GOOGLE),
    Provider("microsoft365", "outlook.office365.com", "*.onmicrosoft.com", password=None, oauth=_MICROSOFT),
    Provider(
        "outlook",
        "outlook.office365.com",
        _with_endings(
            outlook="com at be de dk es fr ie in it jp pt com.au com.br",
            hotmail="com be ca de dk es fi fr it nl no se co.jp co.uk com.ar com.au com.br",
            live="com at be ca de dk fr ie in it jp nl no se co.uk com.au com.mx",
            msn="com",
        ),
        password=None,
        oauth=_MICROSOFT,
        tenant="consumers",
    ),
    Provider("icloud", "imap.mail.me.com", "icloud.com me.com mac.com"),
    Provider(
        "yahoo",
        "imap.mail.yahoo.com",
        _with_endings(yahoo="com de es fr it se co.uk com.ar com.au com.br com.mx", ymail="com", rocketmail="com"),
    ),
    Provider("aol", "imap.aol.com", "aol.com aim.com"),
    Provider("fastmail", "imap.fastmail.com", "fastmail.com fastmail.fm"),
    Provider("gmx", "imap.gmx.net", "gmx.net gmx.de gmx.at gmx.ch", _AFTER_ENABLING),
    Provider("gmx", "imap.gmx.com", "gmx.com gmx.us gmx.co.uk gmx.fr gmx.es", _AFTER_ENABLING),
    Provider("web.de", "imap.web.de", "web.de", _AFTER_ENABLING),
    Provider("zoho", "imappro.zoho.com", "", _AFTER_ENABLING),  # For a domain of one's own.
    Provider("zoho", "imap.zoho.com", "zoho.com zohomail.com", _AFTER_ENABLING),
    Provider("163", "imap.163.com", "163.com", _AUTHORIZATION_CODE),
    Provider("126", "imap.126.com", "126.com", _AUTHORIZATION_CODE),
    Provider("yeah", "imap.yeah.net", "yeah.net", _AUTHORIZATION_CODE),
    Provider("qq", "imap.qq.com", "qq.com foxmail.com", _AUTHORIZATION_CODE),
)
_OTHER_HOSTS = {
    "imap.googlemail.com": "imap.gmail.com",
    "imap-mail.outlook.com": "outlook.office365.com",
    "outlook.office.com": "outlook.office365.com",
}
# Not .co, .cm and .om, which are typos for .com. Yahoo Japan is another company, with servers of its own.
_NATIONAL_DOMAIN = re.compile(r"(?!yahoo\.co\.jp)(outlook|hotmail|live|yahoo|aol)\.(com?\.)?(?!co|cm|om)[a-z]{2}")


def provider_by_domain(domain: str) -> Provider | None:
    """Returns the provider of the mail addresses that end in `@domain`."""
    return next((provider for provider in PROVIDERS if provider.serves(domain)), None)


def provider_by_national_domain(domain: str) -> Provider | None:
    """Returns the likely provider of a national domain that is not listed, such as yahoo.ca."""
    match = _NATIONAL_DOMAIN.fullmatch(domain)
    return provider_by_domain(f"{match[1]}.com") if match else None


def similar_domain(domain: str) -> str | None:
    """Returns the provider's domain of which `domain` may be a misspelling.

    Short domains such as me.com are not suggested, because too many others resemble them.
    """
    if provider_by_domain(domain):
        return domain
    known = [each for provider in PROVIDERS for each in provider.domains.split()]
    long_enough = [each for each in known if len(each.partition(".")[0]) > 3]
    matches = get_close_matches(domain, long_enough, n=1, cutoff=0.85)
    return matches[0] if matches else None


def provider_by_host(host: str, user: str = "") -> Provider | None:
    """Returns the provider whose IMAP server is `host`. Where two share a host, the user's address decides."""
    there = [provider for provider in PROVIDERS if provider.host == _OTHER_HOSTS.get(host, host)]
    serving = [provider for provider in there if provider.serves(user.rpartition("@")[2])]
    return next(iter(serving or there), None)
