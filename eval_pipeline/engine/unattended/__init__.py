"""What a suite declares in order to run with nobody there. Settings only: `online` acts on them."""
