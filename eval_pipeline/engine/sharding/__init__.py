"""A run in steps, for several processes: one splits it, one does each shard, one merges them."""
