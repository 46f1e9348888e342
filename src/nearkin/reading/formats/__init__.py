"""From files and containers to blocks of cells. Nothing here decides a column's kind."""
