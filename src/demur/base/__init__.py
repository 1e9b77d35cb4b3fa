"""What every part needs: the error, settings, safe outputs, neighbour search and `Scores`."""
