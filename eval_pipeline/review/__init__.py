"""What is learnt from finished runs: how two differ, and how far a judge agrees with people."""
