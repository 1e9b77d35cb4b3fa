"""From `Scores` to decisions: the head, the gates, the accuracy bound and the certificate."""
