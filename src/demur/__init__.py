"""demur."""
