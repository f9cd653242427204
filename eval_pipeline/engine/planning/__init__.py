"""What a run would call and cost, found without calling anything."""
