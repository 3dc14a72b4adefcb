"""Back-tests, which measure a rule set's effect on the book before it is published."""
