"""How a parameter follows from its linear predictor. A new link is a file here and a line in `LINKS`."""

from whichmodel.models.links.base import IDENTITY, LOG, LOGIT, Link
from whichmodel.models.links.cloglog import Cloglog
from whichmodel.models.links.inverse import Inverse
from whichmodel.models.links.probit import Probit

LINKS: dict[str, Link] = {link.name: link for link in (IDENTITY, LOG, LOGIT, Probit(), Cloglog(), Inverse())}
