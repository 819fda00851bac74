import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "snellen_platform.settings")
application = get_wsgi_application()
# Import the views now, so that the first visitor does not wait for them.
get_resolver().check()
