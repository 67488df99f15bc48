"""Everything kept under .oloproof/, and all the SQL that reads it."""
