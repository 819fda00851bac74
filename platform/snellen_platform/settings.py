"""Everything is set through the environment, and nothing has to be."""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured
from django.core.files import File

from snellen_evaluator.errors import how_to_install
from snellen_platform.home import generated_secret, home

# Lets Django's classes take the type parameters that mypy knows them by.
django_stubs_ext.monkeypatch(extra_classes=[File])

env = environ.Env()
PACKAGE = Path(__file__).parent


def _positive(name: str, default: float) -> float:
    try:
        value = float(env.str(name, "") or default)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ImproperlyConfigured(f"Set {name} to a number above 0. Its default is {default:g}.")
    return value


def _one_of(name: str, default: str, *others: str) -> str:
    value: str = env.str(name, "").lower() or default
    if value not in (default, *others):
        raise ImproperlyConfigured(f"Set {name} to one of: {', '.join((default, *others))}.")
    return value


def _service(name: str, module: str, *schemes: str) -> str:
    value: str = env.str(name, "")
    if value and schemes and value.partition("://")[0] not in schemes:
        raise ImproperlyConfigured(f"Set {name} to an address that starts with {schemes[0]}://.")
    if value and not value.startswith("sqlite://") and not find_spec(module):
        raise ImproperlyConfigured(
            f"{name} is set, but {module} is not installed. Run: {how_to_install('services')}"
        )
    return value


SNELLEN_HOME = home()
# The address at which people reach the site, if that is not this machine's loopback.
SNELLEN_URL: str = env.str("SNELLEN_URL", "").rstrip("/")
SNELLEN_RUNTIME_IMAGE: str = env.str("SNELLEN_RUNTIME_IMAGE", "")
SNELLEN_ISOLATION: str = env.str("SNELLEN_ISOLATION", "")
SNELLEN_CACHE_BYTES = int(_positive("SNELLEN_CACHE_GB", 20) * 2**30)
SNELLEN_COPIES_BYTES = int(_positive("SNELLEN_COPIES_GB", 20) * 2**30)
SNELLEN_UPLOAD_BYTES = int(_positive("SNELLEN_UPLOAD_GB", 20) * 2**30)
SNELLEN_LEASE_SECONDS = _positive("SNELLEN_LEASE_SECONDS", 60)
SNELLEN_METRICS_TOKEN: str = env.str("SNELLEN_METRICS_TOKEN", "")

SNELLEN_KEY_IS_GENERATED = not env.str("SNELLEN_SECRET_KEY", "")
SECRET_KEY = generated_secret() if SNELLEN_KEY_IS_GENERATED else env.str("SNELLEN_SECRET_KEY")
if len(SECRET_KEY) < 50:
    raise ImproperlyConfigured(
        "Set SNELLEN_SECRET_KEY to 50 or more random characters, as from `openssl rand -hex 32`."
    )
DEBUG = env.bool("SNELLEN_DEBUG", False)

_address = urlsplit(SNELLEN_URL)
if SNELLEN_URL and (_address.scheme not in ("http", "https") or _address.path):
    raise ImproperlyConfigured("Set SNELLEN_URL to an address such as https://eyes.example.org.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [_address.hostname])]
CSRF_TRUSTED_ORIGINS = [SNELLEN_URL] if SNELLEN_URL else []
if _address.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    # Otherwise everyone would share the proxy's address, and its rate limits.
    ALLAUTH_TRUSTED_PROXY_COUNT = 1

# Each may import those above it.
SNELLEN_APPS = [
    "work",
    "accounts",
    "challenges",
    "teams",
    "uploads",
    "leaderboards",
    "submissions",
    "starters",
    "ensembles",
    "readers",
    "reports",
    "exports",
    "organising",
    "api",
    "operations",
]
INSTALLED_APPS = [
    *(f"snellen_platform.{app}" for app in SNELLEN_APPS),
    "ninja",
    "allauth",
    "allauth.account",
    "django_htmx",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "snellen_platform.policy.headers_only",
    "snellen_platform.operations.probes.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "snellen_platform.policy.content_security",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "snellen_platform.uploads.spooling.guard",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "snellen_platform.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PACKAGE / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "snellen_platform.formats",
                "django.contrib.humanize.templatetags.humanize",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [PACKAGE / "static"]
# Straight from the installed package, with no collecting step.
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
_sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": SNELLEN_HOME / "snellen.sqlite3"}
_database = _service("DATABASE_URL", "psycopg", "postgresql", "postgres", "sqlite")
DATABASES: dict[str, Any] = {"default": env.db_url_config(_database) if _database else _sqlite}
# Rate limits live here, so every web process must see the same one. It is not in Redis, so that
# people can sign in while the broker is away.
CACHES = {"default": {"BACKEND": "", "LOCATION": "", "OPTIONS": {"MAX_ENTRIES": 10_000}}}
if DATABASES["default"]["ENGINE"] == _sqlite["ENGINE"]:
    CACHES["default"]["BACKEND"] = "django.core.cache.backends.filebased.FileBasedCache"
    CACHES["default"]["LOCATION"] = str(SNELLEN_HOME / "limits")
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",
        # A transaction that reads first cannot wait for the write lock; it just fails.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
    }
else:
    CACHES["default"]["BACKEND"] = "django.core.cache.backends.db.DatabaseCache"
    CACHES["default"]["LOCATION"] = "snellen_limits"
    # Without these, a database machine that vanishes is waited for, for a quarter of an hour.
    _patience = {"connect_timeout": 5, "keepalives_idle": 15, "tcp_user_timeout": 30_000}
    DATABASES["default"]["OPTIONS"] = _patience | DATABASES["default"].get("OPTIONS", {})
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}

REDIS_URL = _service("REDIS_URL", "redis", "redis", "rediss")
# A bucket's name, and perhaps a folder in it. boto3 reads the AWS_ variables itself.
SNELLEN_BUCKET = _service("SNELLEN_BUCKET", "storages").removeprefix("s3://").strip("/")
_bucket, _, _folder = SNELLEN_BUCKET.partition("/")
STORAGES = {
    "default": {
        "BACKEND": "snellen_platform.work.bucket.BucketStorage",
        "OPTIONS": {"bucket_name": _bucket, "location": _folder},
    }
    if SNELLEN_BUCKET
    else {
        "BACKEND": "snellen_platform.work.storage.DurableStorage",
        "OPTIONS": {"location": SNELLEN_HOME / "files"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
# On the same disk as the stored files, and as private.
FILE_UPLOAD_TEMP_DIR = SNELLEN_HOME / "incoming"
FILE_UPLOAD_TEMP_DIR.mkdir(exist_ok=True)
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.TemporaryFileUploadHandler"]

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True

SNELLEN_SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
vars().update(env.email("EMAIL_URL", default="dummymail://"))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("SNELLEN_FROM_EMAIL", f"snellen@{_address.hostname or 'localhost'}")

_format = _one_of("SNELLEN_LOG_FORMAT", "text", "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "snellen_platform.operations.logs.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _format}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "snellen_platform": {
            "level": _one_of("SNELLEN_LOG_LEVEL", "info", "debug", "warning", "error").upper()
        },
        "django.request": {"level": "ERROR"},
        "gunicorn.error": {"level": "WARNING", "propagate": True},
    },
}
