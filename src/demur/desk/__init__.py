"""The review desk: where people code what the model declines, and audit what it codes."""
