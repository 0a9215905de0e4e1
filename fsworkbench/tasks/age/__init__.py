"""`age`: churns files as years of use would, and leaves real data in those that survive."""
