from snellen_platform.challenges.models.challenge import Act, Challenge, Page, Task
from snellen_platform.challenges.models.data import Dataset, ImageSet, TruthVersion
from snellen_platform.challenges.models.people import Membership, Team
from snellen_platform.challenges.models.schedule import Phase, Round

__all__ = [
    "Act",
    "Challenge",
    "Dataset",
    "ImageSet",
    "Membership",
    "Page",
    "Phase",
    "Round",
    "Task",
    "Team",
    "TruthVersion",
]
