"""Files and corpora: reading them, splitting them, and writing files safely."""
