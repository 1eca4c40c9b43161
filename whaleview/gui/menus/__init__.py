"""What the menus' actions do."""
