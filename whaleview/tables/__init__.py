"""Read and write label and annotation tables, as people and other programs save them."""
