"""The pages on which a bundle's files are browsed, uploaded and edited."""
