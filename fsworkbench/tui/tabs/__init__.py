"""The five tabs, in the order of the work."""
