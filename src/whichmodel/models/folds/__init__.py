"""Ways to a fold's fit from that of all the rows, which touch only the rows that are left out."""
