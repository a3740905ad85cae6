"""What the lessons share and do not teach."""
