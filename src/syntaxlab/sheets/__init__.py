"""Tables: as people save them, and as syntaxlab writes them."""
