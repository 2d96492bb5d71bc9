"""What a border looks like, and how that is learnt."""
