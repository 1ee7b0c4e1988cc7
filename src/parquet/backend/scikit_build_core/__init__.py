"""With this file, the folder hides an installed package of its name."""
