"""One reader for each annotation format. Each knows how its format counts pixels."""
