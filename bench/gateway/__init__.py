"""Times the gateway beside its peers."""
