"""Part-based detection (thesis chapter 7)."""
