"""The object that users hold: fitting, the stored folder, predictions and explanations."""
