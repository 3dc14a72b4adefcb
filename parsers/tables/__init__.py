"""Parse tables with arbitrary layouts from spreadsheets and delimited files. This package has no database access."""
