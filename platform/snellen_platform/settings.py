"""Everything is set through the environment, and nothing has to be."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured
from django.core.files import File

from snellen_platform.home import generated_secret, home

# Lets Django's classes take the type parameters that mypy knows them by.
django_stubs_ext.monkeypatch(extra_classes=[File])

env = environ.Env()
PACKAGE = Path(__file__).parent

SNELLEN_HOME = home()
# The address at which people reach the site, if that is not this machine's loopback.
SNELLEN_URL: str = env.str("SNELLEN_URL", "").rstrip("/")
SNELLEN_RUNTIME_IMAGE: str = env.str("SNELLEN_RUNTIME_IMAGE", "")
SNELLEN_ISOLATION: str = env.str("SNELLEN_ISOLATION", "")
SNELLEN_CACHE_BYTES = int(env.float("SNELLEN_CACHE_GB", 20) * 2**30)
SNELLEN_UPLOAD_BYTES = int(env.float("SNELLEN_UPLOAD_GB", 20) * 2**30)
SNELLEN_LEASE_SECONDS: float = env.float("SNELLEN_LEASE_SECONDS", 60)

SECRET_KEY = env.str("SNELLEN_SECRET_KEY", "") or generated_secret()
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
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "snellen_platform.policy.content_security",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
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
DATABASES = {"default": env.db("DATABASE_URL") if env.str("DATABASE_URL", "") else _sqlite}
if DATABASES["default"]["ENGINE"] == _sqlite["ENGINE"]:
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",
        # A transaction that reads first cannot wait for the write lock; it just fails.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
    }
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}

REDIS_URL: str = env.str("REDIS_URL", "")
# Rate limits live here, so every web process must see the same one.
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}
    if REDIS_URL
    else {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": str(SNELLEN_HOME / "limits"),
    }
}
STORAGES = {
    "default": {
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

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "snellen_platform": {"level": env.str("SNELLEN_LOG_LEVEL", "INFO").upper()},
        "django.request": {"level": "ERROR"},
    },
}
