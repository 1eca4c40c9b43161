"""Label and annotation tables, as people and other programs save them."""
