"""Tells a provider's refusal from an outage, and turns the SDK's OAuth errors into pkb's errors."""

from mcp.client.oauth import AuthorizationRequiredError, OAuthError, OAuthUnavailableError

from pkb import secrets
from pkb.errors import ConfigError, PkbError, Unavailable
from pkb.login.stored import StoredLogin


def is_outage(error: OAuthError) -> bool:
    """Whether the provider could not be reached, as opposed to having refused.

    A provider refuses with an error code, or with a bare 400 or 401. Other answers are a proxy's or a captive portal's.
    """
    if isinstance(error, OAuthUnavailableError) or isinstance(error.__cause__, OAuthUnavailableError):
        return True
    if error.error_code or error.response is None:
        return False
    is_html = error.response.content.lstrip().startswith(b"<")
    return is_html or error.response.status_code not in (200, 400, 401)


def user_message(error: OAuthError) -> str:
    """The SDK's message, without its advice to programmers."""
    return ". ".join(sentence for sentence in str(error).split(". ") if "ServerSettings" not in sentence)


def login_failure(stored: StoredLogin, error: OAuthError) -> PkbError:
    """The error for a stored login that cannot be used.

    It leaves out `error.description`, which may hold a token.
    """
    if isinstance(error.__cause__, PkbError):
        return error.__cause__
    name = stored.name
    command = stored.command()
    cause = user_message(error)
    if isinstance(error, OAuthUnavailableError):
        return Unavailable(f"The login of {name} is kept, but cannot be renewed now: {cause}. Try later.")
    if not isinstance(error, AuthorizationRequiredError):
        return ConfigError(f"Cannot log in to {name}: {cause}. Check its settings, and run {command}.")
    if error.reason == "no_tokens":
        return ConfigError(f"{name} needs a login. Run {command}, or check its `headers`.")
    if error.reason == "insufficient_scope" and error.challenge:
        scopes = secrets.redacted(" ".join(error.challenge.scopes))
        return ConfigError(
            f"{name} wants the scopes {scopes}. Add them to `{stored.settings_table}.scopes`, and run {command}."
        )
    return ConfigError(f"The login of {name} has expired, or was revoked or blocked: {cause}. Run {command}.")
