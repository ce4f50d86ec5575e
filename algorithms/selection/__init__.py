"""`auto`: makes candidate partitions cheaply, and judges them without a truth."""
