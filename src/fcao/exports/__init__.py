"""A world in other systems' formats. They get chosen facts and words, and never an event's whole data."""
