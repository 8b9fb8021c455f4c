"""Documents to text and figures, and who may see those of a data source."""
