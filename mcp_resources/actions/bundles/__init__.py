"""Fill and change the files of a bundle."""
