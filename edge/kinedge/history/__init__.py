"""The on-device history of actions, near misses and falls, and the users' marks on them."""
