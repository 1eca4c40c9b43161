"""The other programs' formats of table that whaleview writes."""

from whaleview.tables import audacity, ketos, raven

WRITERS = {one.name: one for one in (raven.FORMAT, ketos.FORMAT, audacity.FORMAT)}
