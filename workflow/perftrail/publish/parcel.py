"""What every destination is given."""

from dataclasses import dataclass

from perftrail.errors import NoResult
from perftrail.folder import Folder
from perftrail.model.destinations import Destinations
from perftrail.model.lineage import Lineage


class Undelivered(NoResult):
    """The message names the cause. What is missing is sent by the next run."""


@dataclass(frozen=True)
class Parcel:
    folder: Folder
    project: str
    lineage: Lineage
    destinations: Destinations
