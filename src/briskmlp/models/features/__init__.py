"""From a table's raw rows to what its networks take: derived columns, and features of them."""
