"""Races against other implementations, in one process. Peers are imported only by the races that run them."""
