"""The dialog in which the sites are confirmed, described and corrected."""
