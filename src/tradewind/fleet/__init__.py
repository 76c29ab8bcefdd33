"""The components, each as a command of its own. On a fault it ends, and whoever started it does so again."""
