"""Import and export: catalogue files and folders of documents."""
