from django.contrib.auth.models import AbstractUser


class User(AbstractUser):
    """An administrator (`is_superuser`) creates challenges, and organises every one."""
