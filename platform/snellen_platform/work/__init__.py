"""What background work stands on: stored files, queues, leases and workers."""
